package dev.yonder.worker.journal;

import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Reads a journal that may still be growing. One thread takes its records, and gets the second
 * lane's frames. To another this is the first lane: the journal's calls as far as they are allowed,
 * and then the client's.
 */
public final class Replay implements Lane {
  /** Records beyond this are read again when their calls are due. */
  private static final long KEPT_BYTES = 64 << 20;

  private record Due(long index, @Nullable JournalRecord kept) {}

  private interface Use<T> {
    T apply(Journal journal) throws JournalException;
  }

  private final Lane live;
  private final MemorySegment sideFrames;
  private final MemorySegment callFrames;
  private volatile Journal journal;

  /** The thread's that takes records. */
  private long nextIndex;

  private Cursor end;

  /** Guarded by this object. */
  private final Deque<Due> due = new ArrayDeque<>();

  private long keptBytes;
  private boolean changed;
  private volatile long horizon;
  private volatile boolean finished;

  /** The lane's reader's. Offsets in {@link #callFrames}: given <= allowed <= length. */
  private final CallFrame frame = new CallFrame();

  private long given;
  private long allowed;
  private long length;
  private boolean isLive;

  public Replay(Arena arena, Journal journal, long firstIndex, Cursor start, Lane live) {
    this.journal = journal;
    this.live = live;
    nextIndex = firstIndex;
    end = start;
    sideFrames = arena.allocate(Journal.MAX_BYTES, Long.BYTES);
    callFrames = arena.allocate(Journal.MAX_BYTES, Long.BYTES);
  }

  /** To be called before the newer epoch's first use, which fences the older. From any thread. */
  public void useJournal(Journal newer) {
    Journal older = journal;
    journal = newer;
    older.close();
  }

  /** Takes the records that have been added, and says whether they had any calls. */
  public boolean takeNew(Consumer<CallFrame> onSideFrame) {
    long before = end.calls();
    takeUpTo(ask(Journal::open).nextIndex(), onSideFrame);
    return end.calls() != before;
  }

  /** Takes the last records of a journal that no earlier worker can add to. */
  public void takeRest(History history, Consumer<CallFrame> onSideFrame) {
    takeUpTo(history.nextIndex(), onSideFrame);
    requireNoGap(history.end());
  }

  /** Lets the lane give the calls that have lower numbers than this. */
  public synchronized void allowBefore(long sequence) {
    if (sequence > horizon) {
      horizon = sequence;
      wake();
    }
  }

  /** Lets the lane give all that was taken, and then go on with the client's. */
  public synchronized void finish() {
    horizon = Long.MAX_VALUE;
    finished = true;
    wake();
  }

  @Override
  public int read(long address, int capacity) {
    if (!isLive && given == length) {
      loadNext();
    }
    if (isLive) {
      return live.read(address, capacity);
    }
    for (; allowed < length; allowed += frame.length()) {
      frame.wrap(callFrames.address() + allowed);
      if (frame.sequence() >= horizon) {
        break;
      }
    }
    int count = (int) Math.min(capacity, allowed - given);
    Native.copy(callFrames.address() + given, address, count);
    given += count;
    return count;
  }

  @Override
  public void awaitReadable(long timeoutNs) {
    if (isLive) {
      live.awaitReadable(timeoutNs);
    } else {
      awaitChange(timeoutNs);
    }
  }

  @Override
  public void write(long first, int firstLength, long second, int secondLength) {
    live.write(first, firstLength, second, secondLength);
  }

  @Override
  public void close() {
    live.close();
  }

  private void takeUpTo(long limit, Consumer<CallFrame> onSideFrame) {
    CallFrame sideFrame = new CallFrame();
    for (; nextIndex < limit; nextIndex++) {
      JournalRecord record = record(nextIndex);
      requireNoGap(record.start());
      long bytes = record.extract(true, sideFrames);
      for (long offset = 0; offset < bytes; offset += sideFrame.length()) {
        sideFrame.wrap(sideFrames.address() + offset);
        onSideFrame.accept(sideFrame);
      }
      if (record.end().calls() != end.calls()) {
        add(record);
      }
      end = record.end();
    }
  }

  private void requireNoGap(Cursor next) {
    if (!next.equals(end)) {
      throw new UnrecoverableException(
          "the lease was unprotected, since its journal had fallen behind");
    }
  }

  private synchronized void add(JournalRecord record) {
    boolean fits = keptBytes + record.frames().limit() <= KEPT_BYTES;
    keptBytes += fits ? record.frames().limit() : 0;
    due.add(new Due(nextIndex, fits ? record : null));
    wake();
  }

  private void loadNext() {
    Due next;
    synchronized (this) {
      next = due.poll();
      if (next == null) {
        isLive = finished;
        return;
      }
      keptBytes -= next.kept == null ? 0 : next.kept.frames().limit();
    }
    length = (next.kept == null ? record(next.index) : next.kept).extract(false, callFrames);
    given = 0;
    allowed = 0;
  }

  private JournalRecord record(long index) {
    return JournalRecord.read(ask(current -> current.read(index)));
  }

  private <T> T ask(Use<T> use) {
    return Retries.required(
        () -> {
          Journal current = journal;
          try {
            return use.apply(current);
          } catch (JournalException e) {
            if (journal.equals(current)) {
              throw e;
            }
            return use.apply(journal);
          }
        });
  }

  private void wake() {
    changed = true;
    notifyAll();
  }

  @SuppressWarnings("WaitNotInLoop") // The lane's reader loops.
  private synchronized void awaitChange(long timeoutNs) {
    try {
      if (!changed) {
        TimeUnit.NANOSECONDS.timedWait(this, timeoutNs);
      }
      changed = false;
    } catch (InterruptedException e) {
      throw new IllegalStateException("nothing interrupts a worker's threads", e);
    }
  }
}
