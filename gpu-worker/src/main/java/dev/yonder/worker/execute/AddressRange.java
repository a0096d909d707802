package dev.yonder.worker.execute;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Libc;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;

/** The addresses that the client hands out: first device memory, then pinned host memory. */
public record AddressRange(long base, long deviceBytes, long hostBytes) {
  /** A fetch packs an offset into pinned memory into this many bits. */
  static final int HOST_OFFSET_BITS = Dispatcher.FETCH_OFFSET_BITS;

  private static final long ALIGNMENT = 1L << 30;
  private static final long TOP = 1L << 47;

  public AddressRange {
    if (base <= 0
        || base > TOP
        || deviceBytes <= 0
        || deviceBytes > TOP
        || hostBytes <= 0
        || hostBytes > 1L << HOST_OFFSET_BITS
        || (base | deviceBytes | hostBytes) % ALIGNMENT != 0) {
      throw new IllegalArgumentException(
          "the address range 0x%x + 0x%x + 0x%x is out of bounds, or not in whole GiB"
              .formatted(base, deviceBytes, hostBytes));
    }
  }

  /** Whether a range lies within another. No value can overflow it. */
  static boolean within(long address, long size, long base, long baseSize) {
    return address >= base && size >= 0 && size <= baseSize && address - base <= baseSize - size;
  }

  long hostBase() {
    return base + deviceBytes;
  }

  boolean isDevice(long address, long size) {
    return within(address, size, base, deviceBytes);
  }

  boolean isHost(long address, long size) {
    return within(address, size, hostBase(), hostBytes);
  }

  /** Claims the range in this process. The driver treats an address as a hint, so it is checked. */
  public void reserve(Driver driver) {
    try (Arena arena = Arena.ofConfined()) {
      long got = Native.allocate(arena, Long.BYTES);
      int result = driver.cuMemAddressReserve(got, deviceBytes, 0, base, 0);
      if (result != 0 || Native.getLong(got) != base || !Libc.reserve(hostBase(), hostBytes)) {
        throw new IllegalArgumentException(
            "the worker cannot reserve addresses from 0x%x (%s, got 0x%x): set YONDER_ADDRESS_BASE"
                .formatted(base, Results.name(result), Native.getLong(got)));
      }
    }
  }
}
