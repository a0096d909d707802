package dev.yonder.worker.execute;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.worker.checkpoint.Chunks;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.journal.Cursor;
import dev.yonder.worker.journal.Recorder;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Decides when to take a checkpoint, and stores it behind the program's back. Thread-safe. */
final class Checkpoints implements Cuts.Use {
  static final Message PROTECTED = Message.of("protection").with("protected", 1).with("reason", "");

  /** A journal smaller than this is not worth trimming, however small the state. */
  private static final long SMALL_JOURNAL_BYTES = 1L << 30;

  /** A recovery holds the second lane's frames in memory. */
  private static final long MOST_SIDE_FRAMES = 1_000_000;

  /** Heartbeats alone make a record a second, and a recovery reads each. */
  private static final long LONGEST_INTERVAL_NS = SECONDS.toNanos(2 * 3600);

  private static final long FIRST_BACK_OFF_NS = SECONDS.toNanos(2);
  private static final long LONGEST_BACK_OFF_NS = SECONDS.toNanos(120);

  /** Time for a standby to read the records that a commit drops. */
  private static final long STANDBY_WAIT_NS = SECONDS.toNanos(2);

  /**
   * A wish for a checkpoint that is cut after now.
   *
   * @param number the node's number for it, or 0 if the node need not hear of it by one
   * @param afterwards gets the cut, or null if the checkpoint failed
   */
  record Request(long number, Consumer<@Nullable Cursor> afterwards) {}

  /** What a checkpoint is made from and with. */
  record Means(Machine machine, Cuts cuts, Recorder recorder, SideLane sideLane, Chunks chunks) {}

  private final Machine machine;
  private final Cuts cuts;
  private final Recorder recorder;
  private final SideLane sideLane;
  private final Chunks chunks;
  private final Consumer<Message> report;
  private final LongSupplier nanoClock;
  private final LongSupplier busyClock;
  private final long replayLimitNs;
  private final ExecutorService background =
      Executors.newSingleThreadExecutor(Thread.ofPlatform().daemon().name("checkpoint").factory());
  private volatile boolean followed;

  private final List<Request> requests = new ArrayList<>();
  private boolean inProgress;
  private long notBeforeNs;
  private long backOffNs = FIRST_BACK_OFF_NS;
  private long cutBusyNs;
  private long cutNs;
  private Cursor lastCut = Cursor.START;
  private long stateBytes;
  private long ownBytesAtCut;

  /**
   * @param busyClock runs while the worker has work, which a replay would have again
   */
  Checkpoints(
      Means means,
      long replayLimitNs,
      Consumer<Message> report,
      LongSupplier nanoClock,
      LongSupplier busyClock) {
    machine = means.machine;
    cuts = means.cuts;
    recorder = means.recorder;
    sideLane = means.sideLane;
    chunks = means.chunks;
    this.replayLimitNs = replayLimitNs;
    this.report = report;
    this.nanoClock = nanoClock;
    this.busyClock = busyClock;
    notBeforeNs = nanoClock.getAsLong();
  }

  /** Says where the journal's checkpoint was cut, by the stream and by the busy clock. */
  synchronized void noteLast(Cursor cut, long busyNs, long bytes) {
    lastCut = cut;
    ownBytesAtCut = recorder.ownBytes();
    cutNs = nanoClock.getAsLong();
    cutBusyNs = busyNs;
    stateBytes = bytes;
  }

  void noteStandby() {
    followed = true;
  }

  synchronized boolean hasJournalOutgrownState() {
    Cursor now = recorder.cursor();
    long bytes = now.calls() - lastCut.calls() + now.side() - lastCut.side();
    return bytes + recorder.ownBytes() - ownBytesAtCut > Math.max(stateBytes, SMALL_JOURNAL_BYTES)
        || now.sideFrames() - lastCut.sideFrames() > MOST_SIDE_FRAMES
        || nanoClock.getAsLong() - cutNs > LONGEST_INTERVAL_NS;
  }

  synchronized void consider() {
    boolean hasCalls = recorder.cursor().calls() > lastCut.calls();
    if (nanoClock.getAsLong() - notBeforeNs >= 0
        && (!recorder.isProtected()
            || (hasCalls && busyClock.getAsLong() - cutBusyNs > replayLimitNs)
            || hasJournalOutgrownState())) {
      want();
    }
  }

  synchronized void request(Request request) {
    requests.add(request);
    want();
  }

  @Override
  public void take(long notices) {
    List<Request> requested = takeRequests();
    long startNs = nanoClock.getAsLong();
    Snapshot snapshot = new Snapshot(machine, chunks);
    try {
      snapshot.take();
    } catch (CudaException e) {
      snapshot.close();
      fail("the state cannot be copied: " + e.getMessage(), requested);
      return;
    }
    Recorder.Cut cut = recorder.cut();
    long stallNs = nanoClock.getAsLong() - startNs;
    long busyNs = busyClock.getAsLong();
    background.execute(
        () -> {
          try {
            commit(snapshot, cut, notices, startNs);
          } catch (JournalException | CompletionException e) {
            chunks.abandon();
            Throwable cause = e.getCause() == null ? e : e.getCause();
            fail("it cannot be stored: " + cause.getMessage(), requested);
            return;
          }
          settle(
              Message.of("checkpointed")
                  .with("bytes", snapshot.size())
                  .with("stored-bytes", chunks.sentBytes())
                  .with("stall-us", NANOSECONDS.toMicros(stallNs))
                  .with("duration-ms", NANOSECONDS.toMillis(nanoClock.getAsLong() - startNs)),
              requested);
          noteLast(cut.cursor(), busyNs, snapshot.size());
          succeed(cut, requested);
        });
  }

  @Override
  public void fail(String reason) {
    fail(reason, takeRequests());
  }

  private void want() {
    if (!inProgress) {
      inProgress = true;
      cuts.request(this);
    }
  }

  private void commit(Snapshot snapshot, Recorder.Cut cut, long notices, long startNs)
      throws JournalException {
    chunks.begin();
    Contents script;
    try (snapshot) {
      machine.gpu.useOnThisThread();
      script = snapshot.store();
    }
    sideLane.awaitObserved(notices, Long.MAX_VALUE);
    long firstIndex = cut.index().join();
    while (followed && nanoClock.getAsLong() - startNs < STANDBY_WAIT_NS) {
      LockSupport.parkNanos(STANDBY_WAIT_NS / 20);
    }
    chunks.commit(script, cut.cursor(), firstIndex);
  }

  private void succeed(Recorder.Cut cut, List<Request> requested) {
    boolean wasProtected = recorder.isProtected();
    boolean isProtected = recorder.committed(cut);
    if (isProtected && !wasProtected) {
      report.accept(PROTECTED);
    }
    finish(isProtected ? cut.cursor() : null, requested);
  }

  private void fail(String reason, List<Request> requested) {
    settle(Message.of("checkpoint-failed").with("reason", reason), requested);
    finish(null, requested);
  }

  private void settle(Message outcome, List<Request> requested) {
    long number = requested.stream().mapToLong(Request::number).max().orElse(0);
    report.accept(number == 0 ? outcome : outcome.with("request", number));
  }

  private void finish(@Nullable Cursor cut, List<Request> requested) {
    requested.forEach(request -> request.afterwards.accept(cut));
    synchronized (this) {
      notBeforeNs = nanoClock.getAsLong() + (cut != null ? 0 : backOffNs);
      backOffNs = cut != null ? FIRST_BACK_OFF_NS : Math.min(2 * backOffNs, LONGEST_BACK_OFF_NS);
      inProgress = false;
      if (!requests.isEmpty()) {
        want();
      }
    }
  }

  private synchronized List<Request> takeRequests() {
    List<Request> taken = List.copyOf(requests);
    requests.clear();
    return taken;
  }
}
