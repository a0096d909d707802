package dev.yonder.worker.execute;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.stream.SideCall;
import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.SocketLane;
import dev.yonder.simulator.Simulator;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.StandardStreams;
import dev.yonder.worker.execute.Dispatcher.Numbers;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;

/**
 * A worker's executor on a thread of its own over the simulator, and the client's end of its lanes.
 * A frame's arguments are numbers, byte arrays and strings. For one thread.
 */
final class TestWorker implements AutoCloseable {
  static final long GRANULE_BYTES = 2 << 20;

  private static final long GIB = 1L << 30;
  private static final long PATIENCE_NS = TimeUnit.MINUTES.toNanos(1);
  private static final AtomicLong NEXT_BASE = new AtomicLong(0x2000_0000_0000L);

  /** Each thread of the kernel {@code store(address, value)} stores the value. */
  private static final String PTX =
      """
      .version 7.0
      .target sm_75
      .address_size 64
      .visible .entry store(.param .u64 address, .param .u64 value)
      {
        .reg .b64 %rd<3>;
        ld.param.u64 %rd1, [address];
        ld.param.u64 %rd2, [value];
        st.global.u64 [%rd1], %rd2;
        ret;
      }
      """;

  record Received(Notice notice, long subject, long value, byte[] body) {}

  record Ended(int status, String reason) {}

  final AddressRange range = new AddressRange(NEXT_BASE.getAndAdd(2 * GIB), GIB, GIB);

  // As in a worker, the executor's memory and descriptors last as long as the process.
  private final Arena arena = Arena.global();
  private final Simulator simulator = new Simulator();
  private final CompletableFuture<Ended> ended = new CompletableFuture<>();
  private final Lane calls;
  private final Lane side;
  private final Thread thread;
  private long sequence;
  private long sideSequence;

  TestWorker() {
    this(_ -> Optional.empty());
  }

  /** The given functions take the place of the simulator's. */
  TestWorker(SymbolLookup overrides) {
    this(overrides, _ -> null);
  }

  /** The function is given the worker's end of the first lane. */
  static TestWorker journaled(Function<Lane, Protection> protection) {
    return new TestWorker(_ -> Optional.empty(), protection);
  }

  private TestWorker(SymbolLookup overrides, Function<Lane, Protection> protection) {
    Lane[] first = socketPair();
    Lane[] second = socketPair();
    calls = first[0];
    side = second[0];
    SymbolLookup symbols = overrides.or(simulator.symbols());
    thread =
        Thread.ofPlatform()
            .daemon()
            .uncaughtExceptionHandler(
                (_, failure) -> {
                  failure.printStackTrace();
                  ended.completeExceptionally(failure);
                  first[1].close();
                })
            .start(() -> execute(symbols, first[1], second[1], protection.apply(first[1])));
  }

  private void execute(
      SymbolLookup symbols, Lane workerCalls, Lane workerSide, Protection protection) {
    Gpu gpu = Gpu.open(symbols);
    range.reserve(gpu.driver());
    Supervisor node =
        new Supervisor() {
          @Override
          public void report(Message event) {}

          @Override
          public void expectEnd() {}

          @Override
          public void end(int status, String reason) {
            ended.complete(new Ended(status, reason));
          }
        };
    new StreamExecutor(
            arena,
            gpu,
            range,
            workerCalls,
            workerSide,
            StandardStreams.NONE,
            protection,
            node,
            System::nanoTime)
        .run();
  }

  long threadId() {
    return thread.threadId();
  }

  /** Returns the frame's number. */
  long post(int call, Object... arguments) {
    write(calls, frame(call, 0, ++sequence, arguments));
    return sequence;
  }

  /** Sends an awaited frame, and returns its number. */
  long request(int call, Object... arguments) {
    write(calls, frame(call, CallFrame.AWAITED, ++sequence, arguments));
    return sequence;
  }

  /** The result of a call whose reply is the next notice. */
  long await(int call, Object... arguments) {
    return expect(Notice.REPLY, request(call, arguments)).value();
  }

  void succeed(int call, Object... arguments) {
    assertThat(await(call, arguments)).as("the result of call %d", call).isZero();
  }

  void sendOnSideLane(int call, Object... arguments) {
    write(side, frame(call, 0, ++sideSequence, arguments));
  }

  void answer(Received request) {
    sendOnSideLane(SideCall.ANSWER, request.subject(), request.value(), 0, longs());
  }

  void sendBytes(byte[] bytes) {
    write(calls, bytes);
  }

  Received next() {
    return next(calls);
  }

  /** A worker whose acknowledgements are never read comes to a stop. */
  void dropAcknowledgements() {
    try (Arena scratch = Arena.ofConfined()) {
      side.read(scratch.allocate(1 << 16).address(), 1 << 16);
    }
  }

  Received nextOnSideLane() {
    return next(side);
  }

  private static Received next(Lane lane) {
    ByteBuffer header = littleEndian(read(lane, NoticeWriter.HEADER_BYTES));
    int length = header.getInt();
    int code = header.getInt();
    Notice notice =
        Arrays.stream(Notice.values()).filter(each -> each.code() == code).findAny().orElseThrow();
    return new Received(notice, header.getLong(), header.getLong(), read(lane, length));
  }

  Received expect(Notice notice, long subject) {
    Received received = next();
    assertThat(received.notice()).as("%s", received).isEqualTo(notice);
    assertThat(received.subject()).as("%s", received).isEqualTo(subject);
    return received;
  }

  /** Reads device memory on the legacy stream. */
  byte[] download(long address, int size) {
    long download = post(Numbers.yoDownload, address, size, 0);
    long wait = request(Numbers.yoWaitStream, 0, 0);
    byte[] bytes = expect(Notice.DELIVERY, download).body();
    assertThat(expect(Notice.REPLY, wait).value()).isZero();
    return bytes;
  }

  void loadStoreKernel(int module, int function) {
    succeed(Numbers.yoStageImage, PTX.length() + 1, 0, PTX);
    succeed(Numbers.yoLoadModule, module, new byte[0], new byte[0]);
    succeed(Numbers.cuModuleGetFunction, function, module, "store");
    succeed(Numbers.yoDescribeFunction, function);
  }

  Ended awaitEnd() {
    return ended.orTimeout(PATIENCE_NS, TimeUnit.NANOSECONDS).join();
  }

  void disconnect() {
    calls.close();
    side.close();
  }

  @Override
  public void close() throws InterruptedException {
    disconnect();
    thread.join(TimeUnit.NANOSECONDS.toMillis(PATIENCE_NS));
    assertThat(thread.isAlive()).as("the executor outlives its client").isFalse();
    simulator.close();
  }

  /** A {@link KernelCall} of one thread. */
  static byte[] oneThreadOf(int function) {
    byte[] bytes = new byte[40];
    littleEndian(bytes).asIntBuffer().put(new int[] {function, 0, 1, 1, 1, 1, 1, 1});
    return bytes;
  }

  static byte[] longs(long... values) {
    byte[] bytes = new byte[values.length * Long.BYTES];
    littleEndian(bytes).asLongBuffer().put(values);
    return bytes;
  }

  private static byte[] frame(int call, int flags, long sequence, Object... arguments) {
    ByteArrayOutputStream body = new ByteArrayOutputStream();
    ByteArrayOutputStream tails = new ByteArrayOutputStream();
    for (Object argument : arguments) {
      if (argument instanceof Number number) {
        body.writeBytes(longs(number.longValue()));
      } else {
        byte[] tail = argument instanceof byte[] bytes ? bytes : (argument + "\0").getBytes(UTF_8);
        body.writeBytes(longs(tail.length));
        tails.writeBytes(Arrays.copyOf(tail, (tail.length + 7) & ~7));
      }
    }
    body.writeBytes(tails.toByteArray());
    byte[] frame = new byte[CallFrame.HEADER_BYTES + body.size()];
    littleEndian(frame)
        .putInt(frame.length)
        .putInt(flags << 16 | call)
        .putLong(sequence)
        .put(body.toByteArray());
    return frame;
  }

  private static ByteBuffer littleEndian(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }

  private static void write(Lane lane, byte[] bytes) {
    try (Arena scratch = Arena.ofConfined()) {
      lane.write(scratch.allocateFrom(JAVA_BYTE, bytes).address(), bytes.length, 0, 0);
    }
  }

  private static byte[] read(Lane lane, int length) {
    try (Arena scratch = Arena.ofConfined()) {
      MemorySegment target = scratch.allocate(length);
      for (int got = 0; got < length; ) {
        lane.awaitReadable(PATIENCE_NS);
        int count = lane.read(target.address() + got, length - got);
        assertThat(count).as("the bytes that the worker sent in a minute").isPositive();
        got += count;
      }
      return target.toArray(JAVA_BYTE);
    }
  }

  private Lane[] socketPair() {
    int unixFamily = 1;
    int streamType = 1;
    Linker linker = Linker.nativeLinker();
    MemorySegment pair = arena.allocate(JAVA_INT, 2);
    int result;
    try {
      result =
          (int)
              linker
                  .downcallHandle(
                      linker.defaultLookup().findOrThrow("socketpair"),
                      FunctionDescriptor.of(JAVA_INT, JAVA_INT, JAVA_INT, JAVA_INT, ADDRESS))
                  .invokeExact(unixFamily, streamType, 0, pair);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
    assertThat(result).as("socketpair").isZero();
    return Arrays.stream(pair.toArray(JAVA_INT))
        .mapToObj(descriptor -> new SocketLane(arena, descriptor))
        .toArray(Lane[]::new);
  }
}
