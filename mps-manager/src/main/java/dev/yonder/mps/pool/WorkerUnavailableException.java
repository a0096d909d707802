package dev.yonder.mps.pool;

/** The pool has no worker to give, for the reason in the message. */
public final class WorkerUnavailableException extends Exception {
  private static final long serialVersionUID = 1L;

  public WorkerUnavailableException(String message) {
    super(message);
  }
}
