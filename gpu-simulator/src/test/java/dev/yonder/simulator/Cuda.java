package dev.yonder.simulator;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Semaphore;

/** A simulator with its context current, used only through its C function pointers. */
@SuppressWarnings("restricted")
final class Cuda implements AutoCloseable {
  static final int INVALID_VALUE = 1;
  static final int INVALID_HANDLE = 400;
  static final int NOT_READY = 600;
  static final int ILLEGAL_ADDRESS = 700;
  static final int NOT_SUPPORTED = 801;
  static final long GRANULE = 2 << 20;
  static final String HEADER = ".version 9.0\n.target sm_75\n.address_size 64\n";

  private static final Map<Integer, MethodHandle> CALLS = new ConcurrentHashMap<>();

  final List<String> diagnostics = new CopyOnWriteArrayList<>();
  final Simulator simulator = new Simulator(diagnostics::add);
  final Arena arena = Arena.ofShared();
  final long context;

  private final List<Semaphore> gates = new CopyOnWriteArrayList<>();

  Cuda() {
    ok("cuInit", 0);
    context = get("cuDevicePrimaryCtxRetain", 0);
    ok("cuCtxSetCurrent", context);
  }

  /** Every integer or pointer argument takes one 64-bit register or stack slot. */
  static int call(Simulator simulator, String name, Object... arguments) {
    MethodHandle handle =
        CALLS.computeIfAbsent(
            arguments.length,
            count ->
                Linker.nativeLinker()
                    .downcallHandle(
                        FunctionDescriptor.of(
                            JAVA_INT,
                            Collections.nCopies(count, JAVA_LONG).toArray(MemoryLayout[]::new)))
                    .asSpreader(long[].class, count));
    long[] words = Arrays.stream(arguments).mapToLong(Cuda::word).toArray();
    try {
      return (int) handle.invokeExact(simulator.symbols().findOrThrow(name), words);
    } catch (Throwable e) {
      throw new AssertionError(name, e);
    }
  }

  int call(String name, Object... arguments) {
    return call(simulator, name, arguments);
  }

  void ok(String name, Object... arguments) {
    assertThat(call(name, arguments)).as(() -> name + " " + diagnostics).isZero();
  }

  /** Calls a function whose first parameter is its output, and returns that. */
  long get(String name, Object... others) {
    Object[] arguments = new Object[others.length + 1];
    MemorySegment out = longs(0);
    arguments[0] = out;
    System.arraycopy(others, 0, arguments, 1, others.length);
    ok(name, arguments);
    return out.get(JAVA_LONG, 0);
  }

  MemorySegment longs(Object... values) {
    return arena.allocateFrom(JAVA_LONG, Arrays.stream(values).mapToLong(Cuda::word).toArray());
  }

  MemorySegment ints(int... values) {
    return arena.allocateFrom(JAVA_INT, values);
  }

  MemorySegment text(String text) {
    return arena.allocateFrom(text);
  }

  static String textAt(long pointer) {
    return MemorySegment.ofAddress(pointer).reinterpret(Long.MAX_VALUE).getString(0);
  }

  MemorySegment deviceProperties() {
    return ints(1, 0, 1, 0, 0, 0, 0, 0);
  }

  /** Maps one new granule, for reading and writing. */
  void back(long address) {
    long handle = get("cuMemCreate", GRANULE, deviceProperties(), 0);
    ok("cuMemMap", address, GRANULE, 0, handle, 0);
    ok("cuMemRelease", handle);
    ok("cuMemSetAccess", address, GRANULE, ints(1, 0, 3), 1);
  }

  /** Whole granules, each mapped on its own, with an unmapped one after them. */
  long allocate(long bytes) {
    long granules = Math.ceilDiv(bytes, GRANULE);
    long address = get("cuMemAddressReserve", (granules + 1) * GRANULE, 0, 0, 0);
    for (long i = 0; i < granules; i++) {
      back(address + i * GRANULE);
    }
    return address;
  }

  MemorySegment pinned(long bytes) {
    MemorySegment memory = arena.allocate(bytes, 16);
    ok("cuMemHostRegister_v2", memory, bytes, 0);
    return memory;
  }

  long upload(MemorySegment data) {
    long address = allocate(data.byteSize());
    MemorySegment host = arena.allocate(data.byteSize()).copyFrom(data);
    ok("cuMemcpyHtoDAsync_v2", address, host, host.byteSize(), 0);
    return address;
  }

  MemorySegment download(long address, long bytes) {
    MemorySegment host = arena.allocate(bytes, 16);
    ok("cuMemcpyDtoHAsync_v2", host, address, bytes, 0);
    return host;
  }

  int[] downloadInts(long address, int count) {
    return download(address, 4L * count).toArray(JAVA_INT);
  }

  MemorySegment image(byte[] bytes) {
    MemorySegment image = arena.allocate(bytes.length + 1L, 16);
    MemorySegment.copy(bytes, 0, image, JAVA_BYTE, 0, bytes.length);
    return image;
  }

  long module(MemorySegment image) {
    return get("cuModuleLoadDataEx", image, 0, 0, 0);
  }

  long function(long module, String name) {
    return get("cuModuleGetFunction", module, text(name));
  }

  /** The kernel k, of PTX that needs no header. */
  long kernel(String ptx) {
    return function(module(text(HEADER + ptx)), "k");
  }

  /** A number is an argument of up to 8 bytes, and a segment holds a struct. */
  MemorySegment parameters(Object... arguments) {
    Object[] cells =
        Arrays.stream(arguments).map(a -> a instanceof MemorySegment ? a : longs(a)).toArray();
    return longs(cells);
  }

  void launch(long function, int blocks, int threads, long stream, Object... arguments) {
    ok(
        "cuLaunchKernel",
        function,
        blocks,
        1,
        1,
        threads,
        1,
        1,
        0,
        stream,
        parameters(arguments),
        0);
  }

  long stream() {
    return get("cuStreamCreate", 1);
  }

  MemorySegment hostFunction(Runnable action) {
    try {
      MethodHandle run =
          MethodHandles.publicLookup()
              .findVirtual(Runnable.class, "run", MethodType.methodType(void.class))
              .bindTo(action);
      return Linker.nativeLinker()
          .upcallStub(
              MethodHandles.dropArguments(run, 0, long.class),
              FunctionDescriptor.ofVoid(JAVA_LONG),
              Arena.global());
    } catch (ReflectiveOperationException e) {
      throw new AssertionError(e);
    }
  }

  /** Holds a stream up until the returned gate is released. */
  Semaphore hold(long stream) {
    Semaphore gate = new Semaphore(0);
    gates.add(gate);
    ok("cuLaunchHostFunc", stream, hostFunction(gate::acquireUninterruptibly), 0);
    return gate;
  }

  @Override
  public void close() {
    simulator.close();
    gates.forEach(Semaphore::release);
    arena.close();
  }

  private static long word(Object value) {
    return value instanceof MemorySegment segment
        ? segment.address()
        : ((Number) value).longValue();
  }
}
