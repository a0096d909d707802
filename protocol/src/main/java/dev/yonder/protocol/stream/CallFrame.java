package dev.yonder.protocol.stream;

import dev.yonder.protocol.transport.Native;

/**
 * A flyweight over one frame from the client, with a cursor over its arguments. For one thread.
 *
 * <pre>
 *  0        4      6       8          16
 *  +--------+------+-------+----------+--------------------+---------------------------+
 *  | length | call | flags | sequence | 8 bytes an argument | tails, each padded to 8   |
 *  +--------+------+-------+----------+--------------------+---------------------------+
 * </pre>
 *
 * All is little-endian. An argument of variable size has its length in its slot, and its bytes in a
 * tail.
 */
public final class CallFrame {
  public static final int HEADER_BYTES = 16;
  public static final int MAX_PAYLOAD_BYTES = 4 << 20;
  public static final int MAX_BYTES = MAX_PAYLOAD_BYTES + 4096;
  public static final int AWAITED = 1;

  private long address;
  private long slot;
  private long tail;
  private long landed;

  /** The caller has checked that the whole frame is there. */
  public void wrap(long address) {
    wrap(address, 0);
  }

  /** For a frame whose only tail lies elsewhere, by a {@link Landing}. */
  void wrap(long address, long landed) {
    this.address = address;
    this.landed = landed;
  }

  public long address() {
    return address;
  }

  public int length() {
    return Native.getInt(address);
  }

  public int call() {
    return Native.getInt(address + 4) & 0xffff;
  }

  public boolean isAwaited() {
    return (Native.getInt(address + 4) >>> 16 & AWAITED) != 0;
  }

  public long sequence() {
    return Native.getLong(address + 8);
  }

  /** Starts reading a frame that must have this many arguments. */
  public void begin(int slots) {
    slot = address + HEADER_BYTES;
    tail = slot + (long) slots * Long.BYTES;
    if (tail > address + length()) {
      throw malformed("is too short for its " + slots + " arguments");
    }
  }

  public long nextSlot() {
    long value = Native.getLong(slot);
    slot += Long.BYTES;
    return value;
  }

  /** Reads a slot that holds the length of the next tail. */
  public int nextLength() {
    long length = nextSlot();
    if (length < 0 || length > address + length() - tail) {
      throw malformed("claims an argument of " + Long.toUnsignedString(length) + " bytes");
    }
    return (int) length;
  }

  /** The address of the tail whose length was just read. */
  public long nextTail(int length) {
    long start = tail;
    tail += (length + 7) & ~7;
    return landed == 0 ? start : landed;
  }

  public long nextString(int length) {
    if (length == 0 || Native.getByte(tail + length - 1) != 0) {
      throw malformed("has a string with no NUL");
    }
    return nextTail(length);
  }

  public long nextStructure(int length, int expected) {
    if (length != expected) {
      throw malformed("has a structure of " + length + " bytes instead of " + expected);
    }
    return nextTail(length);
  }

  public void finish() {
    if (tail != address + length()) {
      throw malformed("has bytes after its arguments");
    }
  }

  private MalformedFrameException malformed(String problem) {
    return new MalformedFrameException("frame " + sequence() + " (call " + call() + ") " + problem);
  }
}
