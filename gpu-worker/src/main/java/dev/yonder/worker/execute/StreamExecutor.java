package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.FrameReader;
import dev.yonder.protocol.stream.MalformedFrameException;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.function.LongSupplier;

/**
 * Reads one client's frames and executes them in order, on the thread that opened the GPU. Posted
 * calls, waits and copies allocate nothing on the Java heap.
 */
public final class StreamExecutor {
  private static final long ACKNOWLEDGE_EVERY_BYTES = 1 << 20;

  /** Keeps one thread's flood of launches from delaying the end of another's wait. */
  private static final int FRAMES_BETWEEN_POLLS = 32;

  private final FrameReader frames;
  private final NoticeWriter notices;
  private final Reply reply;
  private final Waits waits;
  private final SideLane sideLane;
  private final Dispatcher dispatcher;
  private final Idling idling;
  private long acknowledged;

  /**
   * Takes a range that is already reserved.
   *
   * @param outputFile the file that the driver's standard output goes to, or -1
   */
  public StreamExecutor(
      Arena arena,
      Gpu gpu,
      AddressRange range,
      Lane calls,
      Lane side,
      int outputFile,
      LongSupplier nanoClock) {
    Driver driver = gpu.driver();
    frames = new FrameReader(arena, calls);
    notices = new NoticeWriter(arena, calls);
    reply = new Reply(arena, notices);
    idling = new Idling(calls, nanoClock);

    Handles handles = new Handles(arena);
    DeviceMemory memory = new DeviceMemory(arena, driver, handles, range);
    Mirrors mirrors = new Mirrors(arena, driver, range, notices);
    Reachable reachable = new Reachable(handles, memory, mirrors);
    Transfers transfers = new Transfers(notices, mirrors);
    DeviceOutput output = new DeviceOutput(arena, notices, outputFile);
    waits = new Waits(arena, gpu, handles, reply, notices, mirrors, transfers, output);
    Callbacks callbacks = new Callbacks(arena, driver, handles, range, notices, mirrors, transfers);
    KernelCall call = new KernelCall(arena, handles);
    NodeParameters nodes =
        new NodeParameters(arena, gpu.context(), handles, reachable, callbacks, call);
    sideLane = new SideLane(arena, side, mirrors, callbacks, nanoClock);
    dispatcher =
        new Dispatcher(
            driver,
            handles,
            reachable,
            reply,
            waits,
            new DeviceFacts(arena, driver, reply),
            memory,
            mirrors,
            new Copies(driver, handles, reachable, reply, mirrors, transfers, waits),
            callbacks,
            new Code(driver, handles, reply),
            new Launches(arena, driver, handles, reply, call),
            new Graphs(arena, driver, handles, reply, nodes));
  }

  /** Executes the stream until it ends. */
  public void run(Ending ending) {
    Thread.ofPlatform().daemon().name("side-lane").start(() -> guard(sideLane::serve, ending));
    guard(this::serve, ending);
  }

  private void serve() {
    while (true) {
      if (step()) {
        idling.reset();
      } else {
        idling.idle(waits.needsPolling());
      }
    }
  }

  /** Does some of what there is to do, and says whether there was anything. */
  boolean step() {
    int executed = 0;
    for (CallFrame frame; executed < FRAMES_BETWEEN_POLLS && (frame = frames.next()) != null; ) {
      execute(frame);
      executed++;
    }
    if (frames.position() - acknowledged >= ACKNOWLEDGE_EVERY_BYTES) {
      acknowledged = frames.position();
      sideLane.acknowledge(acknowledged);
    }
    boolean answered = waits.needsPolling() && waits.poll();
    return executed > 0 || answered || frames.fill();
  }

  private void execute(CallFrame frame) {
    reply.begin(frame.sequence());
    int result;
    try {
      result = dispatcher.execute(frame);
    } catch (CudaException e) {
      result = e.result();
    }
    if (result == Reply.DEFERRED) {
      return;
    }
    if (frame.isAwaited()) {
      reply.send(result);
    } else if (result != CUDA_SUCCESS) {
      notices.send(Notice.FAILURE, frame.sequence(), (long) frame.call() << 32 | result);
    }
  }

  private void guard(Runnable lane, Ending ending) {
    try {
      lane.run();
    } catch (LaneClosedException e) {
      ending.end(0, "the client has gone: " + e.getMessage());
    } catch (MalformedFrameException e) {
      String reason = "the call stream is malformed: " + e.getMessage();
      tell(reason);
      ending.end(1, reason);
    }
  }

  private void tell(String reason) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment text = arena.allocateFrom(reason);
      notices.add(Notice.FATAL, 0, 0, text.address(), (int) text.byteSize() - 1);
      notices.flush();
    } catch (LaneClosedException _) {
      // There is no one left to tell.
    }
  }
}
