package dev.yonder.protocol.transport;

/**
 * One ordered, flow-controlled byte channel in both directions. A call stream has two.
 *
 * <p>One thread may read while another writes. No method allocates, except to throw {@link
 * LaneClosedException}. Buffers are addresses in native memory.
 */
public interface Lane extends AutoCloseable {
  /**
   * Takes what has arrived, up to the capacity. Returns the count, perhaps 0. It waits for nothing
   * but the rest of a write that the other side has begun.
   */
  int read(long address, int capacity);

  /** Returns when a read may find something, or when the time has passed. For the reader. */
  void awaitReadable(long timeoutNs);

  /** Writes all of two buffers, one after the other, waiting for room if it must. */
  void write(long first, int firstLength, long second, int secondLength);

  /**
   * The same, but the lane may read the second buffer again until {@link #reclaim} is called for
   * it. A lane that must be able to send bytes twice then need not copy them.
   */
  default void lend(long first, int firstLength, long second, int secondLength) {
    write(first, firstLength, second, secondLength);
  }

  /** To be called before memory that may have been lent is changed or freed. */
  default void reclaim(long address, long length) {}

  /** Ends the lane for both sides, and wakes whoever waits on it. */
  @Override
  void close();
}
