package dev.yonder.worker.journal;

/** The stream cannot be carried on, here or anywhere. The message is for the program's user. */
public final class UnrecoverableException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public UnrecoverableException(String message) {
    super(message);
  }
}
