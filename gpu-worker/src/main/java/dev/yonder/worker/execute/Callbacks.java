package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;

/**
 * Host functions that hold their stream until the client has answered: after running one of the
 * program's callbacks, or after sending pinned memory as it is at that point of the stream. They
 * run on the driver's threads, and are answered by the second lane's.
 */
final class Callbacks implements Dispatcher.CallbacksCalls {
  private final Arena arena;
  private final Driver driver;
  private final Handles handles;
  private final AddressRange range;
  private final NoticeWriter notices;
  private final Mirrors mirrors;
  private final Transfers transfers;
  private final Recollection recollection;
  private final AtomicLong requests = new AtomicLong();
  private final Map<Long, Semaphore> unanswered = new ConcurrentHashMap<>();
  private final AtomicInteger heldStreams = new AtomicInteger();
  private final long noticeBody;
  private long callbackFunction;
  private long fetchFunction;
  private long awaitFunction;

  Callbacks(
      Arena arena,
      Driver driver,
      Handles handles,
      AddressRange range,
      NoticeWriter notices,
      Mirrors mirrors,
      Transfers transfers,
      Recollection recollection) {
    this.recollection = recollection;
    this.arena = arena;
    this.driver = driver;
    this.handles = handles;
    this.range = range;
    this.notices = notices;
    this.mirrors = mirrors;
    this.transfers = transfers;
    noticeBody = Native.allocate(arena, Long.BYTES);
  }

  /** The CUhostFn that runs the client's callback whose token it is given. */
  long callbackFunction() {
    if (callbackFunction == 0) {
      callbackFunction = hostFunction(token -> ask(Notice.CALLBACK, token));
    }
    return callbackFunction;
  }

  @Override
  public int yoCallback(long token, int stream) {
    return driver.cuLaunchHostFunc(handles.real(stream), callbackFunction(), token);
  }

  @Override
  public int yoFetch(long address, long size, int stream) {
    long packed = pack(address, size);
    if (fetchFunction == 0) {
      fetchFunction = hostFunction(value -> ask(Notice.FETCH, value));
    }
    return driver.cuLaunchHostFunc(handles.real(stream), fetchFunction, packed);
  }

  /** Asks at once, and the client answers when the callback has run. */
  @Override
  public int yoFetchAfter(long token, long address, long size, int stream) {
    // In a replay the answer may have been given already.
    if (!recollection.isRealized()) {
      return yoFetch(address, size, stream);
    }
    long packed = pack(address, size);
    if (awaitFunction == 0) {
      awaitFunction = hostFunction(this::awaitAnswer);
    }
    long request = open();
    check(driver.cuLaunchHostFunc(handles.real(stream), awaitFunction, request));
    Native.putLong(noticeBody, token);
    notices.add(Notice.FETCH, request, packed, noticeBody, Long.BYTES);
    notices.flush();
    return CUDA_SUCCESS;
  }

  /** Whether a request's value is a packed range. A callback's token is smaller, or negative. */
  static boolean isFetch(long value) {
    return value >= 1L << AddressRange.HOST_OFFSET_BITS;
  }

  /** Whether a host function is waiting for its answer. */
  boolean anyUnanswered() {
    return heldStreams.get() > 0;
  }

  /** Lets a host function return. Says whether the request was open. */
  boolean answer(long request) {
    Semaphore answered = unanswered.remove(request);
    if (answered != null) {
      answered.release();
    }
    return answered != null;
  }

  private void ask(Notice notice, long value) {
    try {
      recollection.arrive(value);
      transfers.finishEnded();
      if (recollection.answer(value)) {
        return;
      }
      long request = open();
      mirrors.sendChanges();
      notices.send(notice, request, value);
      awaitAnswer(request);
    } catch (LaneClosedException _) {
      // An exception must not reach the driver. The lanes' own threads end the worker.
    }
  }

  private long pack(long address, long size) {
    require(size > 0 && size <= CallFrame.MAX_PAYLOAD_BYTES && mirrors.holds(address, size));
    return size << AddressRange.HOST_OFFSET_BITS | (address - range.hostBase());
  }

  private long open() {
    long request = requests.incrementAndGet();
    unanswered.put(request, new Semaphore(0));
    return request;
  }

  private void awaitAnswer(long request) {
    Semaphore answered = unanswered.get(request);
    if (answered != null) {
      heldStreams.incrementAndGet();
      answered.acquireUninterruptibly();
      heldStreams.decrementAndGet();
    }
  }

  private long hostFunction(LongConsumer body) {
    try {
      return Linker.nativeLinker()
          .upcallStub(
              MethodHandles.publicLookup()
                  .findVirtual(
                      LongConsumer.class, "accept", MethodType.methodType(void.class, long.class))
                  .bindTo(body),
              FunctionDescriptor.ofVoid(JAVA_LONG),
              arena)
          .address();
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("LongConsumer.accept", e);
    }
  }
}
