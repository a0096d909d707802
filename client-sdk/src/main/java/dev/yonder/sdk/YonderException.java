package dev.yonder.sdk;

import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** A request to a cluster failed. The message is one line, fit to show to a person. */
public final class YonderException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  /** What went wrong, for a caller that handles failures differently. */
  public enum Kind {
    /** No gateway answered, or it cannot serve now. Trying again may help. */
    UNAVAILABLE,
    /** The token is unknown, has expired or has been revoked. */
    UNAUTHENTICATED,
    /** The peer is not a gateway, or has no protocol version in common with this SDK. */
    INCOMPATIBLE,
    /** The deadline passed. */
    TIMED_OUT,
    /** The gateway would not or could not do what was asked. */
    REFUSED
  }

  private final Kind kind;

  YonderException(Kind kind, String message, @Nullable Throwable cause) {
    super(message, cause);
    this.kind = kind;
  }

  public Kind kind() {
    return kind;
  }

  @Override
  public String getMessage() {
    return Objects.requireNonNull(super.getMessage());
  }
}
