package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_NOT_READY;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.StandardStreams;
import dev.yonder.worker.execute.Dispatcher.Numbers;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandles;
import java.util.Map;
import java.util.Optional;
import java.util.function.BooleanSupplier;

/**
 * Has the JVM link and compile the hot path while a worker waits for its client. It executes a made
 * up stream on a driver that does nothing, so the GPU and its context stay as they were.
 */
public final class Rehearsal {
  /** Enough for the optimising compiler to take what a step calls once. */
  public static final int STEPS = 20_000;

  private static final long GIB = 1L << 30;
  private static final int MODULE = 1;
  private static final int FUNCTION = 2;
  private static final int EVENT = 3;

  /** A driver function, with the four arguments that the C ABI passes in the first registers. */
  interface Function {
    int call(long first, long second, long third, long fourth);
  }

  private static final class NoSupervisor implements Supervisor {
    @Override
    public void report(Message event) {}

    @Override
    public void expectEnd() {}

    @Override
    public void end(int status, String reason) {
      throw new IllegalStateException(reason);
    }
  }

  private long queries;

  private Rehearsal() {}

  /** Returns the number of steps that it took, which is lower if it was called off. */
  public static int run(int steps, BooleanSupplier calledOff) {
    try (Arena arena = Arena.ofConfined()) {
      return run(arena, steps, calledOff);
    }
  }

  private static int run(Arena arena, int steps, BooleanSupplier calledOff) {
    // Nothing is ever mapped here.
    AddressRange range = new AddressRange(GIB, GIB, GIB);
    ScriptedLane client = new ScriptedLane();
    StreamExecutor executor =
        new StreamExecutor(
            arena,
            new Gpu(new Driver(new Rehearsal().symbols(arena)), 0),
            range,
            client,
            new ScriptedLane(),
            StandardStreams.NONE,
            null,
            new NoSupervisor(),
            System::nanoTime);
    client.post(Numbers.yoBack, range.base(), DeviceMemory.GRANULE_BYTES);
    client.post(Numbers.yoStageImage, 8, 0, new int[2]);
    client.post(Numbers.yoLoadModule, MODULE, new int[0], new int[0]);
    client.post(Numbers.cuModuleGetFunction, FUNCTION, MODULE, new int[2]);
    client.request(Numbers.yoDescribeFunction, FUNCTION);
    int taken = 0;
    for (; taken < steps && !calledOff.getAsBoolean(); taken++) {
      script(client, range.base());
      while (client.awaitsReply()) {
        executor.step();
      }
    }
    return taken;
  }

  private static void script(ScriptedLane client, long device) {
    for (int packed = 0; packed <= 1; packed++) {
      int[] kernel = {FUNCTION, packed, 1, 1, 1, 1, 1, 1, 0, 0};
      int[] attributes = new int[packed * Attributes.BYTES / Integer.BYTES];
      client.post(Numbers.yoLaunch, 0, kernel, attributes, new int[4]);
    }
    client.post(Numbers.cuMemsetD8Async, device, 0, 8, 0);
    client.post(Numbers.cuMemcpyDtoDAsync_v2, device + 8, device, 8, 0);
    client.post(Numbers.yoUpload, device, 0, new int[2]);
    client.post(Numbers.cuEventCreate, EVENT, 0);
    client.post(Numbers.yoRecordEvent, EVENT, 0, 0, 0);
    client.post(Numbers.cuStreamWaitEvent, 0, EVENT, 0);
    client.post(Numbers.cuEventDestroy_v2, EVENT);
    client.post(Numbers.yoDownload, device, 8, 0);
    client.request(Numbers.yoWaitStream, 0, 0);
  }

  private SymbolLookup symbols(Arena arena) {
    // It reads no argument and returns 0, since no JVM changes the rounding mode.
    MemorySegment succeed = Linker.nativeLinker().defaultLookup().findOrThrow("fegetround");
    Map<String, MemorySegment> own =
        Map.of(
            "cuFuncGetParamInfo",
            stub(arena, (_, index, _, _) -> index < 2 ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE),
            "cuEventQuery",
            stub(arena, (_, _, _, _) -> ++queries % 3 == 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_READY),
            "cuStreamWriteValue64_v2",
            stub(
                arena,
                (_, flag, value, _) -> {
                  Native.putLong(flag, value);
                  return CUDA_SUCCESS;
                }));
    return name -> Optional.of(own.getOrDefault(name, succeed));
  }

  private static MemorySegment stub(Arena arena, Function function) {
    FunctionDescriptor shape =
        FunctionDescriptor.of(JAVA_INT, JAVA_LONG, JAVA_LONG, JAVA_LONG, JAVA_LONG);
    try {
      return Linker.nativeLinker()
          .upcallStub(
              MethodHandles.lookup()
                  .findVirtual(Function.class, "call", shape.toMethodType())
                  .bindTo(function),
              shape,
              arena);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("Rehearsal.Function.call", e);
    }
  }
}
