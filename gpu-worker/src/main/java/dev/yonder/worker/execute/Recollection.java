package dev.yonder.worker.execute;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.SideCall;
import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What the client saw of earlier workers, from its second lane, for a replay to honour.
 *
 * <p>Each notice has a stamp: the frame that its worker had reached. A replay goes past that frame
 * only when the same thing has happened again: the wait has ended, or the stream has come to the
 * callback. That was possible before, so it cannot deadlock, and all that the program did on seeing
 * the notice comes later in the stream.
 *
 * <p>While this is open, more may be added. Notices come in the order of their stamps, so the
 * frames before the last stamp can be executed even then. Thread-safe.
 */
final class Recollection {
  /** Something that must happen again. */
  static final class Observation {
    private final long stamp;
    private final long order;
    private final int result;
    private final long firstValue;
    private boolean isPatch;
    private Runnable fetched = () -> {};
    private boolean done;

    /** For an answer: that the stream came to its callback. */
    private @Nullable Observation arrival;

    Observation(long stamp, long order, int result, long firstValue) {
      this.stamp = stamp;
      this.order = order;
      this.result = result;
      this.firstValue = firstValue;
    }

    int result() {
      return result;
    }

    long firstValue() {
      return firstValue;
    }
  }

  private record Change(long order, Runnable apply) {}

  /** How long a replay may stand still before a host function is taken to be in another's way. */
  private static final long STALL_MS = 2000;

  final PrintedLines printed = new PrintedLines();
  final JournaledImages images = new JournaledImages();

  private final Mirrors mirrors;
  private final long cutSequence;
  private final Consumer<String> onDifference;
  private final PriorityQueue<Observation> gates =
      new PriorityQueue<>(
          Comparator.<Observation>comparingLong(each -> each.stamp)
              .thenComparingLong(each -> each.order));
  private final Map<Long, Observation> replies = new HashMap<>();

  /** Read without this object's lock, by threads that hold that of the mirrors. */
  private final Map<Long, Long> digests = new ConcurrentHashMap<>();

  private final Map<Long, Deque<Observation>> answers = new HashMap<>();

  /** Changes to exposed memory that the client was sent, and that its answers brought. */
  private final Deque<Change> devicePatches = new ArrayDeque<>();

  private final Deque<Change> hostPatches = new ArrayDeque<>();

  /** Callbacks that the client was asked to run, and has not answered. */
  private final Map<Long, Observation> unanswered = new HashMap<>();

  private long order;
  private long horizon;

  /** How often the executing thread has asked to go on. It stands still while the driver blocks. */
  private long looks;

  private volatile boolean isOpen;
  private volatile boolean realized = true;

  Recollection(Mirrors mirrors, long cutSequence, Consumer<String> onDifference) {
    this.mirrors = mirrors;
    this.cutSequence = cutSequence;
    this.onDifference = onDifference;
  }

  synchronized void open() {
    isOpen = true;
    realized = false;
  }

  /** All that the client saw of earlier workers has been added. */
  synchronized void close() {
    isOpen = false;
    notifyAll();
  }

  /** All that came before the frame with this number is known. */
  synchronized long horizon() {
    return horizon;
  }

  boolean isOpen() {
    return isOpen;
  }

  /** Whether something must happen again before the frame with this number. */
  synchronized boolean isAwaitedBefore(long sequence) {
    Observation gate = gates.peek();
    return gate != null && gate.stamp < sequence;
  }

  /** Takes a frame of the second lane that was made before this worker's time. */
  synchronized void add(CallFrame frame) {
    switch (frame.call()) {
      case SideCall.OBSERVED -> addObserved(frame);
      case SideCall.ANSWER -> addAnswer(frame);
      case SideCall.IMAGE -> images.add(frame);
      case SideCall.PATCH -> {
        frame.begin(2);
        long number = frame.nextSlot();
        hostPatches.add(
            new Change(order, withTail(frame, (lines, length) -> patch(number, lines, length))));
      }
      default -> {}
    }
    notifyAll();
  }

  /** Whether everything that the client saw has happened again. */
  boolean isRealized() {
    return realized;
  }

  @Nullable Observation replyTo(long sequence) {
    if (realized) {
      return null;
    }
    synchronized (this) {
      return replies.get(sequence);
    }
  }

  synchronized void replied(long sequence) {
    Observation reply = replies.remove(sequence);
    if (reply != null) {
      reply.done = true;
    }
  }

  /** Whether the frame with this number may be executed yet. */
  synchronized boolean allows(long sequence) {
    looks++;
    for (Observation gate; (gate = gates.peek()) != null && gate.stamp < sequence; gates.remove()) {
      if (gate.isPatch) {
        takeUpTo(gate, devicePatches).forEach(Runnable::run);
      } else if (!gate.done) {
        return false;
      }
    }
    realized = gates.isEmpty() && !isOpen;
    if (realized) {
      notifyAll();
    }
    return true;
  }

  /** A host function has begun. Waits until it is known whether the client has answered it. */
  void arrive(long value) {
    if (realized) {
      return;
    }
    synchronized (this) {
      while (!answers.containsKey(value)) {
        Observation arrival = unanswered.get(value);
        if (arrival != null) {
          arrival.done = true;
        }
        if (!isOpen) {
          return;
        }
        await(0);
      }
    }
  }

  /**
   * Plays the client's answer to a host function, if it gave one, and says whether it did. If not,
   * it returns once the client may be asked.
   */
  boolean answer(long value) {
    if (realized) {
      return false;
    }
    List<Runnable> writes;
    synchronized (this) {
      Deque<Observation> queue = answers.get(value);
      Observation answer = queue == null ? null : queue.poll();
      if (answer == null) {
        awaitPatches();
        return false;
      }
      answers.computeIfPresent(value, (_, rest) -> rest.isEmpty() ? null : rest);
      if (answer.arrival != null) {
        answer.arrival.done = true;
      }
      takeUpTo(answer, devicePatches).forEach(Runnable::run);
      answer.fetched.run();
      writes = Callbacks.isFetch(value) ? List.of() : takeUpTo(answer, hostPatches);
      answer.done = true;
    }
    // These may wait for a patch of the first lane, so that lane must be free to go on.
    writes.forEach(Runnable::run);
    return true;
  }

  boolean knowsOfDelivery(long sequence) {
    return !isOpen || digests.containsKey(sequence);
  }

  /**
   * Whether the client has this delivery already. If so, it is compared with what the client got.
   */
  boolean wasDelivered(long sequence, long digest, int length) {
    if (digests.isEmpty()) {
      return false;
    }
    Long given = digests.remove(sequence);
    if (given != null && given != digest) {
      onDifference.accept(
          "the %d bytes that call %d read from the device were different when it was replayed"
              .formatted(length, sequence));
    }
    return given != null;
  }

  /**
   * A request brings the client what the device has written, which is older than what the client
   * has for as long as a recorded patch is still to come. But the host function must give way if it
   * holds up the replay: the driver may run one at a time, or have a call wait for it.
   */
  private void awaitPatches() {
    long looksBefore = -1;
    for (int gatesBefore = -1; !devicePatches.isEmpty() && !realized; await(STALL_MS)) {
      if (looks == looksBefore || (gates.size() == gatesBefore && needsHostFunction())) {
        return;
      }
      looksBefore = looks;
      gatesBefore = gates.size();
    }
  }

  /**
   * A replayed host function keeps no step with other threads' calls, so memory that its answer
   * writes may not be pinned yet. What is missing once the replay has caught up has been freed.
   */
  private void patch(long number, long lines, int length) {
    for (int ms = 0; ms < STALL_MS && !realized && !mirrors.holdsLines(lines, length); ms++) {
      LockSupport.parkNanos(1_000_000);
    }
    mirrors.patch(number, lines, length, realized);
  }

  private boolean needsHostFunction() {
    return !answers.isEmpty() || unanswered.values().stream().anyMatch(each -> !each.done);
  }

  @SuppressWarnings("WaitNotInLoop") // The loops are the callers'.
  private void await(long timeoutMs) {
    try {
      wait(timeoutMs);
    } catch (InterruptedException e) {
      throw new IllegalStateException("nothing interrupts a worker's threads", e);
    }
  }

  private void addObserved(CallFrame frame) {
    frame.begin(5);
    long code = frame.nextSlot();
    long subject = frame.nextSlot();
    long value = frame.nextSlot();
    long stamp = frame.nextSlot();
    horizon = Math.max(horizon, stamp);
    if (stamp <= cutSequence) {
      return;
    }
    if (code == Notice.DELIVERY.code()) {
      digests.put(subject, value);
    } else if (code == Notice.REPLY.code()) {
      int length = frame.nextLength();
      long first = length < Long.BYTES ? 0 : Native.getLong(frame.nextTail(length));
      replies.put(subject, gate(stamp, (int) value, first));
    } else if (code == Notice.OUTPUT.code()) {
      int length = frame.nextLength();
      printed.notePrinted(DeviceOutput.text(frame.nextTail(length), length));
    } else if (code == Notice.CALLBACK.code()) {
      // A later worker asks again for one that is not answered.
      unanswered.computeIfAbsent(value, _ -> gate(stamp, 0, 0));
    } else if (code == Notice.PATCH.code()) {
      Observation patch = gate(stamp, 0, 0);
      patch.isPatch = true;
      devicePatches.add(new Change(patch.order, withTail(frame, mirrors::noteClientKnows)));
    }
  }

  private void addAnswer(CallFrame frame) {
    frame.begin(4);
    frame.nextSlot();
    long value = frame.nextSlot();
    Observation answer = gate(frame.nextSlot(), 0, 0);
    answer.arrival = unanswered.remove(value);
    if (Callbacks.isFetch(value)) {
      answer.fetched = withTail(frame, (bytes, length) -> mirrors.fetched(value, bytes, length));
    }
    answers.computeIfAbsent(value, _ -> new ArrayDeque<>()).add(answer);
  }

  private Observation gate(long stamp, int result, long firstValue) {
    Observation observation = new Observation(stamp, order++, result, firstValue);
    gates.add(observation);
    realized = false;
    return observation;
  }

  private static List<Runnable> takeUpTo(Observation last, Deque<Change> changes) {
    List<Runnable> taken = new ArrayList<>();
    while (!changes.isEmpty() && changes.element().order <= last.order) {
      taken.add(changes.remove().apply);
    }
    return taken;
  }

  private interface BytesUser {
    void use(long address, int length);
  }

  /** Keeps the frame's tail outside the heap, for later. */
  private static Runnable withTail(CallFrame frame, BytesUser user) {
    int length = frame.nextLength();
    MemorySegment copy = Arena.ofAuto().allocate(JAVA_BYTE, length);
    Native.copy(frame.nextTail(length), copy.address(), length);
    return () -> {
      try {
        user.use(copy.address(), length);
      } finally {
        Reference.reachabilityFence(copy);
      }
    };
  }
}
