package dev.yonder.protocol.journal;

/** A journal could not do what was asked. The message is for a person. */
public final class JournalException extends Exception {
  private static final long serialVersionUID = 1;

  /** What the caller can do about it. */
  public enum Kind {
    /** A newer epoch has opened the journal, or it was deleted: stop. */
    FENCED,
    /** There is no room. Nothing of the write was kept. */
    FULL,
    /** The service or its store did not answer: try again. */
    UNAVAILABLE,
    /** What was asked for is missing or damaged, or the request is wrong. */
    INVALID
  }

  private final Kind kind;

  public JournalException(Kind kind, String message) {
    super(message);
    this.kind = kind;
  }

  public Kind kind() {
    return kind;
  }
}
