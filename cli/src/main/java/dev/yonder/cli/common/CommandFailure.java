package dev.yonder.cli.common;

import java.util.function.Supplier;

/** Ends a command with a message for the user, and no stack trace. */
public final class CommandFailure extends RuntimeException {
  private static final long serialVersionUID = 1L;

  public CommandFailure(String message) {
    super(message);
  }

  /** The value, from a parser whose message names what it refuses. */
  public static <T> T parsing(Supplier<T> parser) {
    try {
      return parser.get();
    } catch (IllegalArgumentException e) {
      throw new CommandFailure(String.valueOf(e.getMessage()));
    }
  }

  /** For a part of the planned interface that is not built yet. */
  public static CommandFailure unsupported(String what, String instead) {
    return new CommandFailure(what + " is not supported in this release: " + instead);
  }
}
