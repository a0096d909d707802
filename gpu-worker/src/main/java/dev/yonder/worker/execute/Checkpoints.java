package dev.yonder.worker.execute;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.checkpoint.Chunks;
import dev.yonder.worker.checkpoint.GlobalNames;
import dev.yonder.worker.checkpoint.Step;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.journal.Manifest;
import dev.yonder.worker.journal.Recorder;
import java.lang.foreign.Arena;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Decides when to take a checkpoint, finds a clean cut for it, and stores it behind the program's
 * back. {@link #tend} and {@link #restore} are for the executing thread; the rest is thread-safe.
 */
final class Checkpoints {
  static final Message PROTECTED = Message.of("protection").with("protected", 1).with("reason", "");

  /** A journal smaller than this is not worth trimming, however small the state. */
  private static final long SMALL_JOURNAL_BYTES = 1L << 30;

  /** How long to look for a point with no open capture. */
  private static final long SEARCH_NS = SECONDS.toNanos(20);

  private static final long FIRST_BACK_OFF_NS = SECONDS.toNanos(2);
  private static final long LONGEST_BACK_OFF_NS = SECONDS.toNanos(120);
  private static final int COMPUTE_CAPABILITY_MAJOR = 75;

  private final Machine machine;
  private final Recorder recorder;
  private final SideLane sideLane;
  private final Idling idling;
  private final Consumer<Message> report;
  private final LongSupplier nanoClock;
  private final long replayLimitNs;
  private final Chunks chunks;
  private final CheckpointStore store;
  private final long scratch;
  private final ExecutorService background =
      Executors.newSingleThreadExecutor(Thread.ofPlatform().daemon().name("checkpoint").factory());

  /** A checkpoint is wanted, and nothing is being done in the background. */
  private volatile boolean due;

  private volatile long position;
  private final List<Runnable> requests = new ArrayList<>();
  private boolean inProgress;
  private long wantedSinceNs;
  private long notBeforeNs;
  private long backOffNs = FIRST_BACK_OFF_NS;
  private long cutBusyNs;
  private long cutPosition;
  private long stateBytes;

  Checkpoints(
      Arena arena,
      Machine machine,
      Protection protection,
      Recorder recorder,
      SideLane sideLane,
      Idling idling,
      Consumer<Message> report,
      LongSupplier nanoClock) {
    this.machine = machine;
    this.recorder = recorder;
    this.sideLane = sideLane;
    this.idling = idling;
    this.report = report;
    this.nanoClock = nanoClock;
    replayLimitNs = protection.replayLimit().toNanos();
    chunks = new Chunks(arena, machine.gpu, protection.history().journal());
    store = new CheckpointStore(protection.history().journal(), chunks);
    scratch = Native.allocate(arena, Long.BYTES);
    cutPosition = protection.history().start().calls();
    cutBusyNs = busyNs();
    notBeforeNs = nanoClock.getAsLong();
  }

  long restore(Manifest manifest) {
    long bytes = store.restore(manifest, machine);
    synchronized (this) {
      stateBytes = bytes;
      cutBusyNs = busyNs();
    }
    return bytes;
  }

  /** A replay takes about as long as the worker was busy. */
  synchronized void consider() {
    long journalBytes = position - cutPosition;
    if (nanoClock.getAsLong() - notBeforeNs >= 0
        && (!recorder.isProtected()
            || (journalBytes > 0 && busyNs() - cutBusyNs > replayLimitNs)
            || journalBytes > Math.max(stateBytes, SMALL_JOURNAL_BYTES))) {
      want();
    }
  }

  /** The action follows a checkpoint that is cut after now, whether or not that succeeds. */
  synchronized void request(Runnable afterwards) {
    requests.add(afterwards);
    want();
  }

  /** Between frames. Takes one step towards a checkpoint that is due, and says whether it did. */
  boolean tend(long streamPosition) {
    position = streamPosition;
    if (!due) {
      return false;
    }
    if (machine.ledger.isCapturing() || machine.code.isStaging()) {
      if (hasSearchedTooLong()) {
        fail("a stream capture is open", takeRequests());
      }
      return false;
    }
    for (Map.Entry<Integer, Image> loaded : machine.code.loaded().entrySet()) {
      if (loaded.getValue().variables == null) {
        findVariables(loaded.getKey(), loaded.getValue());
        return true;
      }
    }
    cut();
    return true;
  }

  private void want() {
    if (!inProgress) {
      inProgress = true;
      wantedSinceNs = nanoClock.getAsLong();
      due = true;
    }
  }

  private synchronized boolean hasSearchedTooLong() {
    return nanoClock.getAsLong() - wantedSinceNs > SEARCH_NS;
  }

  private long busyNs() {
    return nanoClock.getAsLong() - idling.sleptNs();
  }

  /** Opening an image may take seconds, so that is done in the background. */
  private void findVariables(int owner, Image image) {
    Set<String> names = image.globalNames;
    if (names != null) {
      image.variables =
          names.stream()
              .map(name -> machine.findVariable(owner, name))
              .filter(Objects::nonNull)
              .toList();
      return;
    }
    machine.gpu.driver().cuDeviceGetAttribute(scratch, COMPUTE_CAPABILITY_MAJOR, Gpu.DEVICE);
    int major = Native.getInt(scratch);
    List<Image> unopened =
        machine.code.loaded().values().stream().filter(each -> each.globalNames == null).toList();
    unopened.forEach(Image::outliveItsModule);
    due = false;
    background.execute(
        () -> {
          try {
            for (Image each : unopened) {
              each.globalNames = GlobalNames.in(each.bytes(), major);
            }
            due = true;
          } catch (RuntimeException e) {
            fail("the globals of a module cannot be listed: " + e, takeRequests());
          } finally {
            Reference.reachabilityFence(unopened);
          }
        });
  }

  private void cut() {
    due = false;
    List<Runnable> requested = takeRequests();
    String obstacle = obstacle();
    if (obstacle != null) {
      fail(obstacle, requested);
      return;
    }
    long startNs = nanoClock.getAsLong();
    Snapshot snapshot = new Snapshot(machine, chunks);
    try {
      machine.waits.revealAll();
      machine.notices.flush();
      snapshot.take();
    } catch (CudaException e) {
      snapshot.close();
      fail("the state cannot be copied: " + e.getMessage(), requested);
      return;
    }
    Recorder.Cut cut = recorder.cut();
    long notices = machine.notices.observable();
    long stallNs = nanoClock.getAsLong() - startNs;
    long busyNs = busyNs();
    background.execute(
        () -> {
          try {
            commit(snapshot, cut, notices);
            report.accept(
                Message.of("checkpointed")
                    .with("bytes", snapshot.size())
                    .with("stored-bytes", chunks.sentBytes())
                    .with("stall-us", NANOSECONDS.toMicros(stallNs))
                    .with("duration-ms", NANOSECONDS.toMillis(nanoClock.getAsLong() - startNs)));
            succeed(cut, busyNs, snapshot.size(), requested);
          } catch (JournalException | CompletionException e) {
            fail("it cannot be stored: " + e.getMessage(), requested);
          }
        });
  }

  private @Nullable String obstacle() {
    if (machine.ledger.hasUnmappedMemory() || !machine.memory.isAllWritable()) {
      return "some memory from cuMemCreate is not mapped for reading and writing";
    }
    return machine.waits.awaitIdle(machine.callbacks::anyUnanswered, nanoClock)
        ? null
        : "the device does not become idle: a callback or a kernel is still running";
  }

  private void commit(Snapshot snapshot, Recorder.Cut cut, long notices) throws JournalException {
    chunks.begin();
    List<Step> steps;
    try (snapshot) {
      machine.gpu.useOnThisThread();
      steps = snapshot.store();
    }
    // A reply from before the cut could not be given again.
    while (sideLane.observed() < notices) {
      LockSupport.parkNanos(MILLISECONDS.toNanos(10));
    }
    store.commit(steps, cut.cursor(), cut.index().join());
  }

  private void succeed(Recorder.Cut cut, long busyNs, long bytes, List<Runnable> requested) {
    boolean wasProtected = recorder.isProtected();
    boolean isProtected = recorder.committed(cut);
    if (isProtected && !wasProtected) {
      report.accept(PROTECTED);
    }
    synchronized (this) {
      cutBusyNs = busyNs;
      cutPosition = cut.cursor().calls();
      stateBytes = bytes;
    }
    finish(isProtected, requested);
  }

  private void fail(String reason, List<Runnable> requested) {
    due = false;
    report.accept(Message.of("checkpoint-failed").with("reason", reason));
    finish(false, requested);
  }

  private void finish(boolean helped, List<Runnable> requested) {
    requested.forEach(Runnable::run);
    synchronized (this) {
      notBeforeNs = nanoClock.getAsLong() + (helped ? 0 : backOffNs);
      backOffNs = helped ? FIRST_BACK_OFF_NS : Math.min(2 * backOffNs, LONGEST_BACK_OFF_NS);
      inProgress = false;
      if (!requests.isEmpty()) {
        want();
      }
    }
  }

  private synchronized List<Runnable> takeRequests() {
    List<Runnable> taken = List.copyOf(requests);
    requests.clear();
    return taken;
  }
}
