package dev.yonder.protocol.transport;

import dev.yonder.protocol.control.SharedFile;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.TimeUnit;

/**
 * One end of a ring that carries bytes one way between two processes. One thread either reads or
 * writes it, and any may close it.
 *
 * <pre>
 *  0         128    256             384             4096
 *  +---------+------+---------------+---------------+-------------+
 *  | written | read | reader sleeps | writer sleeps | 2 MiB bytes |
 *  +---------+------+---------------+---------------+-------------+
 * </pre>
 *
 * An end that has to wait sets its flag and sleeps on a socket, the bell. The other end clears the
 * flag and sends a byte. The bell's end is how each learns that the other has closed or died.
 *
 * <p>The other process can write all of this memory at any time. So an end never reads its own
 * position back, checks the other's each time, and copies bytes out before anything looks at them.
 */
final class SharedRing {
  static final int WRITTEN = 0;
  static final int READ = 128;
  static final int CAPACITY = 2 << 20;
  private static final int READER_SLEEPS = 256;
  private static final int WRITER_SLEEPS = 384;
  private static final int BYTES = 4096;
  static final int FILE_BYTES = BYTES + CAPACITY;

  /** A long write is published in such steps, so that both ends copy at once. */
  private static final int STEP_BYTES = 128 << 10;

  private static final int BELL_BYTES = 64;
  private static final long SLEEP_NS = TimeUnit.SECONDS.toNanos(1);

  private final long memory;
  private final SocketLane bell;
  private final MemorySegment rings = Arena.ofAuto().allocate(BELL_BYTES);
  private long position;
  private long published;

  /** What the reader's position was when the writer last looked. */
  private long freed;

  private volatile boolean ended;

  /** Takes the mapping and the socket over. */
  SharedRing(long memory, SocketLane bell) {
    this.memory = memory;
    this.bell = bell;
  }

  int read(long address, int capacity) {
    boolean hadEnded = ended;
    long arrived = Native.getLongVolatile(memory + WRITTEN) - position;
    requireWithinRing(arrived);
    if (arrived == 0) {
      if (hadEnded) {
        throw new LaneClosedException("the connection was closed");
      }
      return 0;
    }
    int count = (int) Math.min(arrived, capacity);
    int offset = (int) (position % CAPACITY);
    int straight = Math.min(count, CAPACITY - offset);
    Native.copy(memory + BYTES + offset, address, straight);
    Native.copy(memory + BYTES, address + straight, count - straight);
    position += count;
    announce(READ, WRITER_SLEEPS);
    return count;
  }

  void awaitReadable(long timeoutNs) {
    sleepWhile(WRITTEN, position, READER_SLEEPS, timeoutNs);
  }

  /** Adds bytes, of which the last wait for {@link #publish}. */
  void put(long address, int length) {
    for (int done = 0; done < length; ) {
      int offset = (int) (position % CAPACITY);
      int count = Math.min(Math.min(length - done, STEP_BYTES), CAPACITY - offset);
      if (ended || position + count - freed > CAPACITY) {
        awaitRoom(count);
      }
      Native.copy(address + done, memory + BYTES + offset, count);
      position += count;
      done += count;
      if (position - published >= STEP_BYTES) {
        publish();
      }
    }
  }

  void publish() {
    if (published != position) {
      published = position;
      announce(WRITTEN, READER_SLEEPS);
    }
  }

  void close() {
    ended = true;
    bell.close();
  }

  void release() {
    bell.release();
    SharedFile.unmap(memory, FILE_BYTES);
  }

  private void awaitRoom(int count) {
    publish();
    for (long startNs = System.nanoTime(); !ended; ) {
      long read = Native.getLongVolatile(memory + READ);
      requireWithinRing(position - read);
      freed = read;
      if (position + count - freed <= CAPACITY) {
        return;
      }
      if (!Spinning.goesOn(startNs)) {
        sleepWhile(READ, read, WRITER_SLEEPS, SLEEP_NS);
      }
    }
    throw new LaneClosedException("the connection was closed");
  }

  private void announce(int counter, int flag) {
    Native.putLongVolatile(memory + counter, position);
    if (Native.getLongVolatile(memory + flag) != 0) {
      Native.putLongVolatile(memory + flag, 0);
      try {
        bell.offer(rings.address(), 1);
      } catch (LaneClosedException _) {
        ended = true;
      }
    }
  }

  private void sleepWhile(int counter, long value, int flag, long timeoutNs) {
    Native.putLongVolatile(memory + flag, 1);
    if (!ended && Native.getLongVolatile(memory + counter) == value) {
      bell.awaitReadable(timeoutNs);
      try {
        bell.read(rings.address(), BELL_BYTES);
      } catch (LaneClosedException _) {
        ended = true;
      }
    }
    Native.putLongVolatile(memory + flag, 0);
  }

  private void requireWithinRing(long filled) {
    if (filled < 0 || filled > CAPACITY) {
      close();
      throw new LaneClosedException("the other side has damaged the shared ring");
    }
  }
}
