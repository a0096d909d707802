package dev.yonder.simulator;

import static dev.yonder.simulator.Cuda.INVALID_HANDLE;
import static dev.yonder.simulator.Cuda.NOT_READY;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import java.lang.foreign.MemorySegment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class StreamsTest {
  @AutoClose private final Cuda cuda = new Cuda();
  private final MemorySegment word = cuda.pinned(8);

  @Test
  void aBlockedHostFunctionHoldsUpOnlyItsStream() {
    long held = cuda.stream();
    long free = cuda.stream();
    Semaphore gate = cuda.hold(held);
    write(held, 1);
    write(free, 2);
    assertThat(wordAfter(free)).isEqualTo(2);
    assertThat(wordAfter(0)).isEqualTo(2);
    assertThat(cuda.call("cuStreamQuery", held)).isEqualTo(NOT_READY);
    gate.release();
    assertThat(wordAfter(held)).isOne();
    cuda.ok("cuStreamQuery", held);
  }

  @Test
  void theLegacyStreamAndBlockingStreamsWaitForEachOther() {
    long first = cuda.get("cuStreamCreate", 0);
    long second = cuda.get("cuStreamCreateWithPriority", 0, -1);
    Semaphore gate = cuda.hold(first);
    write(first, 1);
    write(1, 2);
    write(second, 3);
    assertThat(cuda.call("cuStreamQuery", second)).isEqualTo(NOT_READY);
    gate.release();
    assertThat(wordAfter(second)).isEqualTo(3);
  }

  @Test
  void registeredMemoryIsReadInStreamOrderAndPageableAtTheCall() {
    long device = cuda.allocate(8);
    MemorySegment pageable = cuda.ints(1);
    Semaphore gate = cuda.hold(0);
    cuda.ok("cuMemcpyHtoDAsync_v2", device, word, 4, 0);
    cuda.ok("cuMemcpyHtoDAsync_v2", device + 4, pageable, 4, 0);
    word.set(JAVA_INT, 0, 2);
    pageable.set(JAVA_INT, 0, 2);
    gate.release();
    assertThat(cuda.downloadInts(device, 2)).containsExactly(2, 1);
  }

  @Test
  void aWaitIsForTheRecordThatCameBeforeIt() {
    long producer = cuda.stream();
    long consumer = cuda.stream();
    long event = cuda.get("cuEventCreate", 0);
    cuda.ok("cuEventQuery", event);
    Semaphore gate = cuda.hold(producer);
    write(producer, 1);
    cuda.ok("cuEventRecord", event, producer);
    assertThat(cuda.call("cuEventQuery", event)).isEqualTo(NOT_READY);
    cuda.ok("cuStreamWaitEvent", consumer, event, 0);
    cuda.ok("cuEventRecord", event, 0);
    cuda.ok("cuEventSynchronize", event);
    write(consumer, 2);
    assertThat(cuda.call("cuStreamQuery", consumer)).isEqualTo(NOT_READY);
    gate.release();
    assertThat(wordAfter(consumer)).isEqualTo(2);
  }

  @Test
  void elapsedTimeNeedsTwoTimedAndCompletedEvents() {
    long start = cuda.get("cuEventCreate", 0);
    long end = cuda.get("cuEventCreate", 0);
    long untimed = cuda.get("cuEventCreate", 2);
    cuda.ok("cuEventRecord", start, 0);
    cuda.ok("cuEventRecord", untimed, 0);
    assertThat(cuda.call("cuEventElapsedTime_v2", word, start, end)).isEqualTo(INVALID_HANDLE);
    Semaphore gate = cuda.hold(0);
    cuda.ok("cuEventRecordWithFlags", end, 0, 0);
    assertThat(cuda.call("cuEventElapsedTime_v2", word, start, end)).isEqualTo(NOT_READY);
    gate.release();
    cuda.ok("cuStreamSynchronize", 0);
    assertThat(Float.intBitsToFloat((int) cuda.get("cuEventElapsedTime_v2", start, end)))
        .isPositive();
    assertThat(cuda.call("cuEventElapsedTime_v2", word, start, untimed)).isEqualTo(INVALID_HANDLE);
  }

  @Test
  void theContextsEventCoversEvenADestroyedStream() {
    long stream = cuda.stream();
    long event = cuda.get("cuEventCreate", 0);
    Semaphore gate = cuda.hold(stream);
    write(stream, 5);
    cuda.ok("cuStreamDestroy_v2", stream);
    cuda.ok("cuCtxRecordEvent", cuda.context, event);
    assertThat(cuda.call("cuEventQuery", event)).isEqualTo(NOT_READY);
    assertThat(cuda.call("cuStreamQuery", stream)).isEqualTo(INVALID_HANDLE);
    gate.release();
    cuda.ok("cuCtxSynchronize");
    cuda.ok("cuEventQuery", event);
    assertThat(word.get(JAVA_LONG, 0)).isEqualTo(5);
  }

  @Test
  void aThreadCanSubmitWhatAnotherIsWaitingFor() {
    long spinning = cuda.stream();
    long kernel =
        cuda.kernel(
            """
            .entry k(.param .u64 flag) {
              .reg .b64 a, v; .reg .pred p;
              ld.param.u64 a, [flag];
              again: ld.volatile.u64 v, [a]; setp.eq.u64 p, v, 0; @p bra again;
            }
            """);
    cuda.launch(kernel, 1, 1, spinning, word.address());
    CompletableFuture<Long> waiter = CompletableFuture.supplyAsync(() -> wordAfter(spinning));
    write(cuda.stream(), 9);
    assertThat(waiter.join()).isEqualTo(9);
  }

  @Test
  void aLongQueueKeepsItsOrder() {
    long stream = cuda.stream();
    for (int i = 1; i <= 70_000; i++) {
      write(stream, i);
    }
    assertThat(wordAfter(stream)).isEqualTo(70_000);
  }

  private void write(long stream, long value) {
    cuda.ok("cuStreamWriteValue64_v2", stream, word, value, 0);
  }

  private long wordAfter(long stream) {
    cuda.ok("cuStreamSynchronize", stream);
    return word.get(JAVA_LONG, 0);
  }
}
