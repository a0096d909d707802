package dev.yonder.journal.api;

import dev.yonder.journal.store.Frame;
import dev.yonder.protocol.journal.Journal;
import java.nio.ByteBuffer;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.LinkedBlockingDeque;

/**
 * Direct buffers that hold the largest frame, kept for reuse. One that is never given back, as when
 * its call is cancelled, is left to the garbage collector. Thread-safe.
 */
final class Buffers {
  private static final int CAPACITY = Journal.MAX_BYTES + Frame.HEADER_BYTES;
  private static final int SMALL_BYTES = 32 << 10;
  private static final int MOST_KEPT = 32;

  private final BlockingDeque<ByteBuffer> idle = new LinkedBlockingDeque<>(MOST_KEPT);

  ByteBuffer take() {
    ByteBuffer buffer = idle.pollFirst();
    return buffer == null ? ByteBuffer.allocateDirect(CAPACITY) : buffer.clear();
  }

  ByteBuffer take(int length) {
    return length <= SMALL_BYTES ? ByteBuffer.allocate(length) : take().limit(length);
  }

  void giveBack(ByteBuffer buffer) {
    if (buffer.capacity() == CAPACITY) {
      boolean _ = idle.offerFirst(buffer);
    }
  }
}
