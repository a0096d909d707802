package dev.yonder.simulator.abi;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A driver call or a kernel has failed. It has a reason only where the code alone would leave a
 * person guessing; a reason is written to the diagnostics.
 */
public final class DriverException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final Result result;

  public DriverException(Result result) {
    this(result, null);
  }

  public DriverException(Result result, @Nullable String reason) {
    // Polling a stream fails many times a millisecond, so there is no stack trace.
    super(reason, null, false, false);
    this.result = result;
  }

  public static DriverException unsupported(String what) {
    return new DriverException(Result.NOT_SUPPORTED, what + " is not supported");
  }

  public static void require(boolean condition, Result otherwise) {
    if (!condition) {
      throw new DriverException(otherwise);
    }
  }

  public static void requireValid(boolean condition) {
    require(condition, Result.INVALID_VALUE);
  }

  public Result result() {
    return result;
  }

  public Optional<String> reason() {
    return Optional.ofNullable(getMessage());
  }
}
