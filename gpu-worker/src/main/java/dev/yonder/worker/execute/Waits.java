package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_NOT_READY;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Results;
import dev.yonder.worker.journal.UnrecoverableException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;

/**
 * Turns the program's waits into polled events, since another of its threads may be about to submit
 * what they wait for. Whatever reveals completion first sends the host what the device wrote. For
 * the executing thread.
 */
final class Waits implements Dispatcher.WaitsCalls {
  private static final int EVENT_DISABLE_TIMING = 2;

  /** Among a record's creation flags: a graph or another process holds the driver's event. */
  private static final int HELD = 1 << 31;

  private static final long RETRY_NS = 20_000;
  private static final long CALLBACK_PATIENCE_NS = 1_000_000_000;
  private static final long IDLE_PATIENCE_NS = 30_000_000_000L;

  /** Polls between two looks for a fault that would leave transfers unfinished for ever. */
  private static final int POLLS_BETWEEN_FAULT_CHECKS = 1024;

  private static final class Wait {
    /** This wait's own event, for streams and the context. */
    final long marker;

    long sequence;
    long event;

    /** The program has let go of the event, so the last wait on it destroys it. */
    boolean orphaned;

    /** The client saw it end, on an earlier worker. */
    boolean replayed;

    Wait(long marker) {
      this.marker = marker;
    }
  }

  private final Driver driver;
  private final long context;
  private final Handles handles;
  private final Reply reply;
  private final NoticeWriter notices;
  private final Mirrors mirrors;
  private final Transfers transfers;
  private final DeviceOutput output;
  private final Recollection recollection;
  private final MemoryOperations operations;
  private final long scratch;
  private final List<Wait> pending = new ArrayList<>();
  private final List<Wait> spare = new ArrayList<>();
  private int polls;

  Waits(
      Arena arena,
      Gpu gpu,
      Handles handles,
      Reply reply,
      NoticeWriter notices,
      Mirrors mirrors,
      Transfers transfers,
      DeviceOutput output,
      Recollection recollection,
      MemoryOperations operations) {
    this.operations = operations;
    this.recollection = recollection;
    this.driver = gpu.driver();
    this.context = gpu.context();
    this.handles = handles;
    this.reply = reply;
    this.notices = notices;
    this.mirrors = mirrors;
    this.transfers = transfers;
    this.output = output;
    scratch = Native.allocate(arena, Long.BYTES);
  }

  boolean needsPolling() {
    return !pending.isEmpty() || !transfers.isEmpty();
  }

  void pollOrPause() {
    if (!poll()) {
      LockSupport.parkNanos(RETRY_NS);
    }
  }

  /** Answers what has finished, and says whether anything had. */
  boolean poll() {
    // Small deliveries stay in the writer's buffer until the reply that reveals them.
    boolean progressed = !transfers.isEmpty() && transfers.finishEnded();
    for (int index = 0; index < pending.size(); index++) {
      Wait wait = pending.get(index);
      // A standby may learn of a wait's end only after it has begun it.
      boolean realized = recollection.isRealized();
      wait.replayed = wait.replayed || recollection.replyTo(wait.sequence) != null;
      // Until a replay has caught up, the device's memory may be older than the client's.
      boolean held = !wait.replayed && !realized;
      int result = held ? CUDA_ERROR_NOT_READY : driver.cuEventQuery(wait.event);
      if (result != CUDA_ERROR_NOT_READY) {
        finish(wait, result);
        retire(pending.remove(index--));
        progressed = true;
      }
    }
    if (!transfers.isEmpty() && ++polls % POLLS_BETWEEN_FAULT_CHECKS == 0 && hasFaulted()) {
      transfers.abandonAll();
    }
    return progressed;
  }

  @Override
  public int yoWaitStream(int stream, int query) {
    if (query != 0) {
      return reveal(driver.cuStreamQuery(handles.real(stream)), reply.wasGiven());
    }
    long marker = nextWait().marker;
    check(driver.cuEventRecord(marker, handles.real(stream)));
    return defer(marker);
  }

  @Override
  public int yoWaitEvent(int event, int query) {
    long real = handles.real(event);
    return query != 0 ? reveal(driver.cuEventQuery(real), reply.wasGiven()) : defer(real);
  }

  @Override
  public int yoWaitContext() {
    long marker = nextWait().marker;
    check(driver.cuCtxRecordEvent(context, marker));
    return defer(marker);
  }

  @Override
  public int cuEventDestroy_v2(int event) {
    return orphan(handles.real(event))
        ? CUDA_SUCCESS
        : driver.cuEventDestroy_v2(handles.real(event));
  }

  @Override
  public int yoRecordEvent(int event, int creationFlags, int stream, int flags) {
    // A wait is for the record that preceded it, so it keeps that event and the handle gets
    // another.
    if ((creationFlags & HELD) == 0 && orphan(handles.real(event))) {
      check(driver.cuEventCreate(handles.created(), creationFlags));
      handles.bindCreated(event, Kind.EVENT, 0);
    }
    handles.setAge(event, 0);
    return driver.cuEventRecordWithFlags(handles.real(event), handles.real(stream), flags);
  }

  @Override
  public int cuEventElapsedTime_v2(int start, int stop) {
    long slot = reply.slot(0);
    int result = driver.cuEventElapsedTime_v2(slot, handles.real(start), handles.real(stop));
    float measured = Float.intBitsToFloat(Native.getInt(slot));
    Native.putInt(
        slot, Float.floatToRawIntBits(measured + (handles.age(start) - handles.age(stop))));
    return reveal(result, reply.wasGiven());
  }

  /**
   * Waits until no work is left. Gives up on a callback or a wait for a word after a second, since
   * it may be waiting for a frame that is not being read, and on any work after half a minute.
   */
  boolean awaitIdle(BooleanSupplier inCallback, LongSupplier nanoClock) {
    if (driver.cuEventCreate(scratch, EVENT_DISABLE_TIMING) != CUDA_SUCCESS) {
      return false;
    }
    long marker = Native.getLong(scratch);
    long startNs = nanoClock.getAsLong();
    long outsideCallbackNs = startNs;
    int result = driver.cuCtxRecordEvent(context, marker);
    while (result == CUDA_SUCCESS || result == CUDA_ERROR_NOT_READY) {
      result = driver.cuEventQuery(marker);
      long nowNs = nanoClock.getAsLong();
      outsideCallbackNs =
          inCallback.getAsBoolean() || operations.anyWait() ? outsideCallbackNs : nowNs;
      if ((result == CUDA_SUCCESS && !needsPolling())
          || nowNs - outsideCallbackNs > CALLBACK_PATIENCE_NS
          || nowNs - startNs > IDLE_PATIENCE_NS) {
        break;
      }
      pollOrPause();
    }
    boolean idle = result == CUDA_SUCCESS && !needsPolling();
    if (idle) {
      driver.cuEventSynchronize(marker);
    }
    driver.cuEventDestroy_v2(marker);
    return idle;
  }

  /** Sends the host all that the device has written. */
  void revealAll() {
    reveal(CUDA_SUCCESS, false);
  }

  /** In a replay the client has the changes to exposed memory already, and perhaps later ones. */
  private int reveal(int result, boolean replayed) {
    if (result != CUDA_ERROR_NOT_READY) {
      transfers.finishEnded();
      if (!replayed) {
        mirrors.sendChanges();
      }
      output.forward(recollection);
      if (result != CUDA_SUCCESS) {
        output.forwardErrors();
      }
    }
    return result;
  }

  private void finish(Wait wait, int result) {
    // Only a synchronizing call makes the driver write out what kernels printed.
    driver.cuEventSynchronize(wait.event);
    reveal(result, wait.replayed);
    if (!wait.replayed) {
      notices.send(Notice.REPLY, wait.sequence, result);
    } else if (result == CUDA_SUCCESS) {
      recollection.replied(wait.sequence);
    } else {
      throw new UnrecoverableException(
          "a kernel failed with " + Results.name(result) + " when it was replayed");
    }
  }

  private boolean hasFaulted() {
    int result;
    try {
      result = driver.cuEventQuery(nextWait().marker);
    } catch (CudaException e) {
      result = e.result();
    }
    return result != CUDA_SUCCESS && result != CUDA_ERROR_NOT_READY;
  }

  private Wait nextWait() {
    if (spare.isEmpty()) {
      check(driver.cuEventCreate(scratch, EVENT_DISABLE_TIMING));
      spare.add(new Wait(Native.getLong(scratch)));
    }
    return spare.getLast();
  }

  private int defer(long event) {
    Wait wait = nextWait();
    wait.sequence = reply.sequence();
    wait.event = event;
    wait.orphaned = false;
    wait.replayed = reply.wasGiven();
    pending.add(spare.removeLast());
    return Reply.DEFERRED;
  }

  private void retire(Wait wait) {
    if (wait.orphaned && !orphan(wait.event)) {
      driver.cuEventDestroy_v2(wait.event);
    }
    spare.add(wait);
  }

  /** Leaves the event to the waits on it, and says whether there are any. */
  private boolean orphan(long event) {
    boolean awaited = false;
    for (int index = 0; index < pending.size(); index++) {
      if (pending.get(index).event == event) {
        pending.get(index).orphaned = true;
        awaited = true;
      }
    }
    return awaited;
  }
}
