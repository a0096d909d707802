package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** All the state that a stream builds up, and the parts that change it. */
final class Machine {
  /** What the parts need to know of the journal. */
  record Journaling(
      boolean enabled,
      long cutSequence,
      Consumer<String> onDifference,
      Consumer<String> onUnprotected) {}

  final Gpu gpu;
  final NoticeWriter notices;
  final Reply reply;
  final Handles handles;
  final DeviceMemory memory;
  final Mirrors mirrors;
  final Recollection recollection;
  final DeviceOutput output;
  final Waits waits;
  final Callbacks callbacks;
  final Code code;
  final Ledger ledger;
  private final Dispatcher dispatcher;

  Machine(
      Arena arena,
      Gpu gpu,
      AddressRange range,
      NoticeWriter notices,
      int outputFile,
      Journaling journaling) {
    this.gpu = gpu;
    this.notices = notices;
    Driver driver = gpu.driver();
    reply = new Reply(arena, notices);
    handles = new Handles(arena);
    memory = new DeviceMemory(arena, driver, handles, reply, range);
    mirrors = new Mirrors(arena, driver, range, notices);
    recollection = new Recollection(mirrors, journaling.cutSequence, journaling.onDifference);
    Globals globals = new Globals(handles, journaling.onUnprotected);
    Reachable reachable = new Reachable(memory, mirrors, globals);
    Transfers transfers =
        new Transfers(new Deliveries(notices, recollection, journaling.enabled), mirrors);
    output = new DeviceOutput(arena, notices, outputFile);
    waits =
        new Waits(arena, gpu, handles, reply, notices, mirrors, transfers, output, recollection);
    callbacks =
        new Callbacks(arena, driver, handles, range, notices, mirrors, transfers, recollection);
    code = new Code(driver, handles, reply);
    ledger = new Ledger(arena, driver, handles, reply, code, journaling.enabled);
    KernelCall call = new KernelCall(arena, handles);
    NodeParameters nodes =
        new NodeParameters(arena, gpu.context(), handles, reachable, callbacks, call);
    dispatcher =
        new Dispatcher(
            arena,
            journaling,
            driver,
            handles,
            reachable,
            reply,
            ledger,
            globals,
            waits,
            new DeviceFacts(arena, driver, reply),
            memory,
            mirrors,
            new Copies(driver, handles, reachable, reply, mirrors, transfers, waits),
            callbacks,
            code,
            new Launches(arena, driver, handles, reply, call),
            new Graphs(arena, driver, handles, reply, nodes));
  }

  /** Null if the module or library has no global of that name. */
  Image.@Nullable Variable findVariable(int owner, String name) {
    try (Arena arena = Arena.ofConfined()) {
      long out = Native.allocate(arena, 2 * Long.BYTES);
      long text = arena.allocateFrom(name).address();
      int result =
          handles.kind(owner) == Kind.MODULE
              ? gpu.driver().cuModuleGetGlobal_v2(out, out + 8, handles.real(owner), text)
              : gpu.driver().cuLibraryGetGlobal(out, out + 8, handles.real(owner), text);
      if (result != CUDA_SUCCESS) {
        System.err.println("the driver has no global " + name + ": " + Results.name(result));
        return null;
      }
      return new Image.Variable(name, Native.getLong(out), Native.getLong(out + 8));
    }
  }

  /**
   * Returns the frame's result, or {@link Reply#DEFERRED}.
   *
   * @param seen the reply that the client had from an earlier worker
   */
  int execute(CallFrame frame, Recollection.@Nullable Observation seen) {
    // A call that failed is skipped. Only the end of a capture has an effect even so.
    if (seen != null
        && seen.result() != CUDA_SUCCESS
        && frame.call() != Dispatcher.Numbers.yoEndCapture) {
      if (frame.call() == Dispatcher.Numbers.yoLoadModule
          || frame.call() == Dispatcher.Numbers.yoLoadLibrary) {
        code.dropStaged();
      }
      return seen.result();
    }
    reply.begin(frame.sequence(), seen);
    handles.clearUsed();
    try {
      return dispatcher.execute(frame);
    } catch (CudaException e) {
      return e.result();
    }
  }
}
