package dev.yonder.simulator.ptx;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;

/** The two ways to refuse PTX. */
public final class PtxErrors {
  private PtxErrors() {}

  /** No driver would take this. */
  public static DriverException invalid(int line, String problem) {
    return new DriverException(Result.INVALID_PTX, "PTX line " + line + ": " + problem);
  }

  /** A real GPU may well run this. */
  public static DriverException unsupported(int line, String what) {
    return DriverException.unsupported("PTX line " + line + ": " + what);
  }
}
