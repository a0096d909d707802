package dev.yonder.simulator.memory;

import java.lang.foreign.MemorySegment;

/**
 * A range of device addresses and the bytes behind it. The bytes belong to an arena that is closed
 * when they are freed, so a late access throws {@link IllegalStateException} and touches nothing.
 */
public record Region(long start, MemorySegment bytes, Kind kind, Access access) {
  /** Where the bytes come from. */
  public enum Kind {
    MAPPED,
    MODULE,
    HOST
  }

  /** What the device may do with them. */
  public enum Access {
    NONE,
    READ,
    READ_WRITE
  }

  public long end() {
    return start + bytes.byteSize();
  }

  public boolean contains(long address, long length) {
    return address >= start && address < end() && length <= end() - address;
  }

  public boolean permits(boolean write) {
    return access == Access.READ_WRITE || (access == Access.READ && !write);
  }
}
