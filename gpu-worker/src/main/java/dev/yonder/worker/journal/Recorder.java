package dev.yonder.worker.journal;

import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Sends a stream on to its journal. Recording a frame is a copy into a buffer; a thread of its own
 * appends the buffers. If the journal is full, or holds the stream up for more than a second in
 * ten, recording stops and the stream is unprotected, until a checkpoint that was cut after that
 * has been committed. Thread-safe; the listener is called with no lock held.
 */
public final class Recorder {
  private static final int BUFFER_BYTES = JournalRecord.HEADER_BYTES + CallFrame.MAX_BYTES;
  private static final int BUFFERS = 32;
  private static final long LINGER_MS = 20;
  private static final long WAIT_LIMIT_NS = TimeUnit.SECONDS.toNanos(1);
  private static final long WAIT_WINDOW_NS = TimeUnit.SECONDS.toNanos(10);

  /** Hears of what the client may drop, and of changes in protection. */
  public interface Listener {
    void journaled(Cursor cursor);

    void unprotected(String reason);

    void superseded(String reason);
  }

  /**
   * A point where a checkpoint may begin. The index is that of the first record after it, once the
   * earlier ones are stored or given up.
   */
  public record Cut(Cursor cursor, CompletableFuture<Long> index, int gaps) {}

  private sealed interface Task {}

  private record Append(MemorySegment buffer, int length, Cursor start, Cursor end)
      implements Task {}

  private record Mark(CompletableFuture<Long> index) implements Task {}

  private final Arena arena;
  private final Journal journal;
  private final Listener listener;
  private final LongSupplier nanoClock;
  private final Deque<Task> tasks = new ArrayDeque<>();
  private final Deque<MemorySegment> spare = new ArrayDeque<>();
  private final AtomicLong ownBytes = new AtomicLong();
  private int buffers;
  private @Nullable MemorySegment open;
  private int used;
  private Cursor openedAt;
  private long calls;
  private long callFrames;
  private long side;
  private long sideFrames;
  private long windowStartNs;
  private long waitedNs;
  private int gaps;
  private boolean leaving;
  private volatile boolean recording = true;
  private volatile boolean covered = true;

  /** The appending thread's. */
  private long nextIndex;

  public Recorder(Arena arena, History history, Listener listener, LongSupplier nanoClock) {
    this.arena = arena;
    this.journal = history.journal();
    this.listener = listener;
    this.nanoClock = nanoClock;
    nextIndex = history.nextIndex();
    openedAt = history.end();
    calls = openedAt.calls();
    callFrames = openedAt.callFrames();
    side = openedAt.side();
    sideFrames = openedAt.sideFrames();
  }

  /** While it is not, the client may drop what the worker has taken. */
  public boolean isRecording() {
    return recording;
  }

  public boolean isProtected() {
    return covered;
  }

  /** Takes a lane's next frame. One that the journal gave is passed over. */
  public void record(CallFrame frame, boolean onSide) {
    if (!copy(frame, onSide)) {
      listener.unprotected("the journal cannot keep up");
    }
  }

  /** Takes a second-lane frame that the client did not send, and so moves no cursor. */
  public void recordOwn(CallFrame frame) {
    ownBytes.addAndGet(frame.length());
    if (!append(frame, true)) {
      listener.unprotected("the journal cannot keep up");
    }
  }

  /** The bytes that {@link #recordOwn} has taken. */
  public long ownBytes() {
    return ownBytes.get();
  }

  /** Starts recording again, if it had stopped. */
  public synchronized Cut cut() {
    recording = true;
    waitedNs = 0;
    return mark();
  }

  /** The same, but a stream that is not being recorded stays so. */
  public synchronized Cut mark() {
    seal();
    openedAt = cursor();
    Mark mark = new Mark(new CompletableFuture<>());
    tasks.add(mark);
    notifyAll();
    return new Cut(openedAt, mark.index, gaps);
  }

  /** Stops recording a stream that nothing can protect. */
  public synchronized void abandon() {
    if (recording) {
      stop();
    }
  }

  /** Says whether the stream is protected now. */
  public synchronized boolean committed(Cut cut) {
    covered = cut.gaps == gaps;
    return covered;
  }

  /** If the stream is protected, keeps it so from now on, however long the journal takes. */
  public synchronized boolean prepareToLeave() {
    leaving = covered;
    return leaving;
  }

  /** The appending thread's work. */
  public void appendForever() throws InterruptedException {
    try {
      Retries.patiently(journal::open);
    } catch (JournalException e) {
      refused(e);
    }
    while (true) {
      switch (nextTask()) {
        case Mark mark -> mark.index.complete(nextIndex);
        case Append append -> store(append);
      }
    }
  }

  private synchronized boolean copy(CallFrame frame, boolean onSide) {
    if (frame.sequence() <= (onSide ? sideFrames : callFrames)) {
      return true;
    }
    boolean kept = append(frame, onSide);
    if (onSide) {
      side += frame.length();
      sideFrames++;
    } else {
      calls += frame.length();
      callFrames++;
    }
    return kept;
  }

  private synchronized boolean append(CallFrame frame, boolean onSide) {
    int length = frame.length();
    boolean kept = !recording || makeRoom(length);
    if (recording && open != null) {
      long copy = open.address() + used;
      Native.copy(frame.address(), copy, length);
      int word = Native.getInt(copy + 4) & ~JournalRecord.SIDE_BIT;
      Native.putInt(copy + 4, onSide ? word | JournalRecord.SIDE_BIT : word);
      used += length;
    }
    return kept;
  }

  /** False if this call gave up. */
  private boolean makeRoom(int length) {
    while (recording && (open == null || length > BUFFER_BYTES - used)) {
      seal();
      if (spare.isEmpty() && buffers < BUFFERS) {
        buffers++;
        spare.push(arena.allocate(BUFFER_BYTES, Long.BYTES));
      }
      if (!spare.isEmpty()) {
        open = spare.pop();
        used = JournalRecord.HEADER_BYTES;
        notifyAll();
      } else if (!awaitBuffer()) {
        stop();
        return false;
      }
    }
    return true;
  }

  @SuppressWarnings("WaitNotInLoop") // The loop is in makeRoom.
  private boolean awaitBuffer() {
    long startNs = nanoClock.getAsLong();
    if (startNs - windowStartNs > WAIT_WINDOW_NS) {
      windowStartNs = startNs;
      waitedNs = 0;
    }
    try {
      wait(LINGER_MS);
    } catch (InterruptedException e) {
      throw new IllegalStateException("nothing interrupts a worker's threads", e);
    }
    waitedNs += nanoClock.getAsLong() - startNs;
    return leaving || waitedNs < WAIT_LIMIT_NS;
  }

  private void stop() {
    seal();
    for (Task task : tasks) {
      if (task instanceof Append append) {
        spare.push(append.buffer);
      }
    }
    tasks.removeIf(Append.class::isInstance);
    gaps++;
    recording = false;
    covered = false;
    notifyAll();
  }

  private void seal() {
    if (open != null) {
      Cursor end = cursor();
      tasks.add(new Append(open, used, openedAt, end));
      openedAt = end;
      open = null;
      notifyAll();
    }
  }

  public synchronized Cursor cursor() {
    return new Cursor(calls, callFrames, side, sideFrames);
  }

  private synchronized Task nextTask() throws InterruptedException {
    while (tasks.isEmpty()) {
      if (open == null) {
        wait();
      } else {
        wait(LINGER_MS);
        if (tasks.isEmpty()) {
          seal();
        }
      }
    }
    return tasks.remove();
  }

  private void store(Append append) {
    ByteBuffer record = append.buffer.asSlice(0, append.length).asByteBuffer();
    JournalRecord.writeHeader(record, append.start, append.end);
    try {
      Retries.patiently(
          () -> {
            journal.append(nextIndex, record);
            return true;
          });
      nextIndex++;
      listener.journaled(append.end);
    } catch (JournalException e) {
      refused(e);
    }
    synchronized (this) {
      spare.push(append.buffer);
      notifyAll();
    }
  }

  /** A journal that fails must not take a healthy program with it. */
  private void refused(JournalException failure) {
    if (failure.kind() == JournalException.Kind.FENCED || !giveUp()) {
      listener.superseded(String.valueOf(failure.getMessage()));
    } else {
      listener.unprotected("the journal took no more: " + failure.getMessage());
    }
  }

  private synchronized boolean giveUp() {
    if (!leaving) {
      stop();
    }
    return !leaving;
  }
}
