package dev.yonder.worker.journal;

/** Another worker has the stream now, so this one must stop, and say nothing to the client. */
public final class SupersededException extends RuntimeException {
  private static final long serialVersionUID = 1;

  SupersededException(String message) {
    super(message);
  }
}
