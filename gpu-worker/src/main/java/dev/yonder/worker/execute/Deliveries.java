package dev.yonder.worker.execute;

import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Native;

/**
 * Sends the client what it read from the device. With a journal each delivery has a digest, which
 * the client records, so that a replay can tell whether it read the same. Thread-safe.
 */
final class Deliveries {
  private static final long MULTIPLIER = 0x9E3779B97F4A7C15L;

  private final NoticeWriter notices;
  private final Recollection recollection;
  private final boolean digesting;

  Deliveries(NoticeWriter notices, Recollection recollection, boolean digesting) {
    this.notices = notices;
    this.recollection = recollection;
    this.digesting = digesting;
  }

  /** False while another worker may yet be found to have made this delivery. */
  boolean isDue(long sequence) {
    return recollection.knowsOfDelivery(sequence);
  }

  /** Bytes that are lent must be {@linkplain NoticeWriter#reclaim reclaimed}. */
  void send(long sequence, long address, int length, boolean lent) {
    long digest = digesting ? digest(address, length) : 0;
    if (!recollection.wasDelivered(sequence, digest, length)) {
      notices.add(Notice.DELIVERY, sequence, digest, address, length, lent);
    }
  }

  /** Journals store it, so it must not change. The JDK's checksums would need a buffer object. */
  private static long digest(long address, int length) {
    long first = length;
    long second = 1;
    int offset = 0;
    for (; offset <= length - 16; offset += 16) {
      first = mix(first, Native.getLong(address + offset));
      second = mix(second, Native.getLong(address + offset + 8));
    }
    for (; offset < length; offset++) {
      first = mix(first, Native.getByte(address + offset));
    }
    return mix(mix(first, 0), second);
  }

  private static long mix(long state, long word) {
    return Long.rotateLeft((state ^ word) * MULTIPLIER, 29);
  }
}
