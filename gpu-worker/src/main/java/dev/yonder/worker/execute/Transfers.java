package dev.yonder.worker.execute;

import dev.yonder.protocol.transport.Native;
import java.lang.invoke.VarHandle;

/**
 * The copies in flight that need something done when they end. Each has a flag in pinned memory
 * that its stream sets after it. A flag, unlike an event, can be read from a host function, where
 * no driver call is allowed, and a callback must see the copies before it. Thread-safe.
 */
final class Transfers {
  static final int CAPACITY = 4096;
  static final int FLAG_BYTES = CAPACITY * Long.BYTES;
  static final int BUFFERS = Long.SIZE;
  static final int NO_BUFFER = -1;

  /** In place of a frame's number: the bytes were for the device, so none go to the client. */
  static final long UPLOAD = 0;

  private static final class Transfer {
    final int flagOffset;
    long sequence;
    long address;
    int length;
    int buffer;

    Transfer(int index) {
      flagOffset = index * Long.BYTES;
    }
  }

  private final Deliveries deliveries;
  private final Mirrors mirrors;

  /** Those in flight come first, oldest first; the rest are spare. */
  private final Transfer[] transfers = new Transfer[CAPACITY];

  private volatile int inFlight;
  private long flags;
  private long busyBuffers;

  Transfers(Deliveries deliveries, Mirrors mirrors) {
    this.deliveries = deliveries;
    this.mirrors = mirrors;
    for (int index = 0; index < CAPACITY; index++) {
      transfers[index] = new Transfer(index);
    }
  }

  synchronized void useFlagsAt(long address) {
    flags = address;
  }

  boolean isEmpty() {
    return inFlight == 0;
  }

  boolean isFull() {
    return inFlight == CAPACITY;
  }

  synchronized int busyBuffers() {
    return Long.bitCount(busyBuffers);
  }

  /** The first staging buffer that no transfer uses, going round from the given one. */
  synchronized int freeBuffer(int from) {
    return (from + Long.numberOfTrailingZeros(Long.rotateRight(~busyBuffers, from))) % BUFFERS;
  }

  /** Adds a transfer, and returns the flag that its stream must set to a value other than 0. */
  synchronized long add(long sequence, long address, int length, int buffer) {
    int count = inFlight;
    Transfer transfer = transfers[count];
    transfer.sequence = sequence;
    transfer.address = address;
    transfer.length = length;
    transfer.buffer = buffer;
    if (buffer != NO_BUFFER) {
      busyBuffers |= 1L << buffer;
    }
    Native.putLong(flags + transfer.flagOffset, 0);
    inFlight = count + 1;
    return flags + transfer.flagOffset;
  }

  /** After a fault no flag will be set, and no copy's bytes can be trusted. */
  synchronized void abandonAll() {
    inFlight = 0;
    busyBuffers = 0;
  }

  /** Sends the bytes of those that have ended, and says whether there were any. */
  synchronized boolean finishEnded() {
    int count = inFlight;
    int kept = 0;
    for (int index = 0; index < count; index++) {
      Transfer transfer = transfers[index];
      boolean ended = Native.getLong(flags + transfer.flagOffset) != 0;
      VarHandle.acquireFence();
      if (ended && (transfer.sequence == UPLOAD || deliveries.isDue(transfer.sequence))) {
        finish(transfer);
      } else {
        transfers[index] = transfers[kept];
        transfers[kept++] = transfer;
      }
    }
    inFlight = kept;
    return kept < count;
  }

  private void finish(Transfer transfer) {
    if (transfer.buffer == NO_BUFFER) {
      mirrors.deliver(deliveries, transfer.sequence, transfer.address, transfer.length);
      return;
    }
    if (transfer.sequence != UPLOAD) {
      deliveries.send(transfer.sequence, transfer.address, transfer.length, true);
    }
    busyBuffers &= ~(1L << transfer.buffer);
  }
}
