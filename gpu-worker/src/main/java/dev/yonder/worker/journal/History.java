package dev.yonder.worker.journal;

import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * What earlier workers left in a journal: perhaps a checkpoint, and the frames from its cut, which
 * is {@code start}, up to {@code end}.
 */
public record History(
    Journal journal,
    Optional<Manifest> checkpoint,
    long firstIndex,
    long nextIndex,
    Cursor start,
    Cursor end) {

  /** Fences the earlier workers, so that what is found is final. */
  public static History open(Journal journal) {
    Journal.Contents contents = Retries.required(journal::open);
    Optional<Manifest> checkpoint = contents.manifest().map(Manifest::read);
    Cursor start = checkpoint.map(Manifest::cut).orElse(Cursor.START);
    long first = contents.firstIndex();
    long next = contents.nextIndex();
    Cursor end = first == next ? start : read(journal, next - 1).end();
    return new History(journal, checkpoint, first, next, start, end);
  }

  /** For the first worker, which has nothing to wait for. */
  public static History empty(Journal journal) {
    return new History(journal, Optional.empty(), 0, 0, Cursor.START, Cursor.START);
  }

  /** Also checks that no frame of either lane is missing. */
  public void forEachSideFrame(Consumer<CallFrame> action) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment buffer = arena.allocate(Journal.MAX_BYTES, Long.BYTES);
      CallFrame frame = new CallFrame();
      Cursor expected = start;
      for (long index = firstIndex; index < nextIndex; index++) {
        JournalRecord record = read(journal, index);
        if (!record.start().equals(expected)) {
          throw new UnrecoverableException(
              "the lease was unprotected, since its journal had fallen behind");
        }
        expected = record.end();
        long length = extract(record.frames(), true, buffer);
        for (long offset = 0; offset < length; offset += frame.length()) {
          frame.wrap(buffer.address() + offset);
          action.accept(frame);
        }
      }
    }
  }

  /** A lane that gives the journal's calls, and then goes on with the client's. */
  public Lane followedBy(Arena arena, Lane live) {
    if (firstIndex == nextIndex) {
      return live;
    }
    MemorySegment buffer = arena.allocate(Journal.MAX_BYTES);
    return new Lane() {
      private long index = firstIndex;
      private long offset;
      private long length;

      @Override
      public int read(long address, int capacity) {
        while (offset == length && index < nextIndex) {
          length = extract(History.read(journal, index++).frames(), false, buffer);
          offset = 0;
        }
        if (offset == length) {
          return live.read(address, capacity);
        }
        int count = (int) Math.min(capacity, length - offset);
        Native.copy(buffer.address() + offset, address, count);
        offset += count;
        return count;
      }

      @Override
      public void awaitReadable(long timeoutNs) {
        live.awaitReadable(timeoutNs);
      }

      @Override
      public void write(long first, int firstLength, long second, int secondLength) {
        live.write(first, firstLength, second, secondLength);
      }

      @Override
      public void close() {
        live.close();
      }
    };
  }

  private static JournalRecord read(Journal journal, long index) {
    return JournalRecord.read(Retries.required(() -> journal.read(index)));
  }

  /** Copies one lane's frames, and returns their bytes. */
  private static long extract(ByteBuffer frames, boolean side, MemorySegment into) {
    MemorySegment source = MemorySegment.ofBuffer(frames);
    long used = 0;
    for (int offset = 0; offset < frames.limit(); ) {
      int length = frames.getInt(offset);
      if (length < CallFrame.HEADER_BYTES || length > frames.limit() - offset) {
        throw new UnrecoverableException("the journal holds a frame of " + length + " bytes");
      }
      if (((frames.getInt(offset + 4) & JournalRecord.SIDE_BIT) != 0) == side) {
        MemorySegment.copy(source, offset, into, used, length);
        used += length;
      }
      offset += length;
    }
    return used;
  }
}
