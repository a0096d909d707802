package dev.yonder.cli.common;

/** Ends a command with a message for the user, and no stack trace. */
public final class CommandFailure extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public CommandFailure(String message) {
    super(message);
  }

  /** For a part of the planned interface that is not built yet. */
  public static CommandFailure unsupported(String what, String instead) {
    return new CommandFailure(what + " is not supported in this release: " + instead);
  }
}
