package dev.yonder.simulator.driver;

import dev.yonder.simulator.abi.Host;

/** The parallel arrays of JIT options and their values. Only the two logs mean anything here. */
record JitOptions(int count, long options, long values) {
  private static final int INFO_LOG = 3;
  private static final int INFO_LOG_SIZE = 4;
  private static final int ERROR_LOG = 5;
  private static final int ERROR_LOG_SIZE = 6;

  void writeLogs(String error) {
    write(INFO_LOG, INFO_LOG_SIZE, "");
    write(ERROR_LOG, ERROR_LOG_SIZE, error);
  }

  void writeInformation(String text) {
    write(INFO_LOG, INFO_LOG_SIZE, text);
  }

  /** A size is passed in place of a pointer, and is replaced by the length that was written. */
  private void write(int bufferOption, int sizeOption, String text) {
    long bufferAt = valueAddress(bufferOption);
    long sizeAt = valueAddress(sizeOption);
    if (bufferAt != 0 && sizeAt != 0 && Host.getLong(bufferAt) != 0 && Host.getInt(sizeAt) != 0) {
      long capacity = Integer.toUnsignedLong(Host.getInt(sizeAt));
      Host.setLong(sizeAt, Host.setString(Host.getLong(bufferAt), capacity, text));
    }
  }

  private long valueAddress(int option) {
    for (long i = 0; i < count; i++) {
      if (Host.getInt(options + i * Integer.BYTES) == option) {
        return values + i * Long.BYTES;
      }
    }
    return 0;
  }
}
