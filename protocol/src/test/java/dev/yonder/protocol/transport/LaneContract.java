package dev.yonder.protocol.transport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** What every {@link Lane} must do. A transport's test extends this. */
@Timeout(value = 2, unit = TimeUnit.MINUTES, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
abstract class LaneContract {
  private static final long FOREVER_NS = TimeUnit.HOURS.toNanos(1);

  /** More than any transport buffers, so that a write must wait for room. */
  private static final int LARGE_BYTES = 16 << 20;

  record Ends(Lane near, Lane far) {}

  private final Arena arena = Arena.ofShared();
  private final ExecutorService threads = Executors.newCachedThreadPool();
  private Lane near;
  private Lane far;

  abstract Ends connect(Arena arena) throws Throwable;

  /** Called once nothing uses the lanes. */
  abstract void release() throws Throwable;

  @BeforeEach
  void open() throws Throwable {
    Ends ends = connect(arena);
    near = ends.near();
    far = ends.far();
  }

  @AfterEach
  void close() throws Throwable {
    near.close();
    far.close();
    threads.close();
    release();
    arena.close();
  }

  @Test
  void aReadWithNothingToTakeGivesZeroAndAWaitTimesOut() {
    near.awaitReadable(1_000_000);
    assertThat(near.read(arena.allocate(8).address(), 8)).isZero();
  }

  @Test
  void writesBothBuffersInOrderEitherOfWhichMayBeEmpty() {
    near.write(address(1, 2), 2, address(3), 1);
    near.write(0, 0, 0, 0);
    near.write(0, 0, address(4), 1);
    near.write(address(5), 1, 0, 0);
    assertThat(readFully(far, 5)).containsExactly(1, 2, 3, 4, 5);
  }

  @Test
  void aReadStopsAtItsCapacityAndLosesNothing() {
    near.write(address(1, 2, 3), 3, 0, 0);
    MemorySegment target = arena.allocate(3);
    far.awaitReadable(FOREVER_NS);
    assertThat(far.read(target.address(), 1)).isOne();
    assertThat(target.toArray(JAVA_BYTE)).containsExactly(1, 0, 0);
    assertThat(readFully(far, 2)).containsExactly(2, 3);
  }

  @Test
  void largeWritesInBothDirectionsAtOnceArriveWhole() throws Exception {
    byte[] bytes = new byte[LARGE_BYTES];
    new Random(1).nextBytes(bytes);
    long source = arena.allocateFrom(JAVA_BYTE, bytes).address();
    int split = LARGE_BYTES / 2 + 3;
    Future<?> out =
        threads.submit(() -> near.write(source, split, source + split, LARGE_BYTES - split));
    Future<?> back = threads.submit(() -> far.write(source, 5, source + 5, LARGE_BYTES - 5));
    Future<byte[]> atFar = threads.submit(() -> readFully(far, LARGE_BYTES));

    assertThat(Arrays.mismatch(readFully(near, LARGE_BYTES), bytes)).isEqualTo(-1);
    assertThat(Arrays.mismatch(atFar.get(), bytes)).isEqualTo(-1);
    out.get();
    back.get();
  }

  @Test
  void whatWasWrittenBeforeACloseIsReadBeforeTheEnd() {
    near.write(address(7), 1, 0, 0);
    near.close();
    assertThat(readFully(far, 1)).containsExactly(7);
    assertThatThrownBy(() -> readFully(far, 1)).isInstanceOf(LaneClosedException.class);
  }

  @Test
  void closingWakesTheReadersOfBothEnds() {
    Future<?> nearReader = threads.submit(() -> readFully(near, 1));
    Future<?> farReader = threads.submit(() -> readFully(far, 1));
    near.close();
    assertThatThrownBy(nearReader::get).hasCauseInstanceOf(LaneClosedException.class);
    assertThatThrownBy(farReader::get).hasCauseInstanceOf(LaneClosedException.class);
  }

  @Test
  void closingWakesAWriterThatWaitsForRoom() {
    long source = arena.allocate(LARGE_BYTES).address();
    Future<?> writer = threads.submit(() -> near.write(source, LARGE_BYTES, source, LARGE_BYTES));
    far.awaitReadable(FOREVER_NS);
    near.close();
    assertThatThrownBy(writer::get).hasCauseInstanceOf(LaneClosedException.class);
  }

  private long address(int... bytes) {
    MemorySegment segment = arena.allocate(bytes.length);
    for (int index = 0; index < bytes.length; index++) {
      segment.set(JAVA_BYTE, index, (byte) bytes[index]);
    }
    return segment.address();
  }

  private byte[] readFully(Lane lane, int length) {
    MemorySegment target = arena.allocate(length);
    for (int got = 0; got < length; got += lane.read(target.address() + got, length - got)) {
      lane.awaitReadable(FOREVER_NS);
    }
    return target.toArray(JAVA_BYTE);
  }
}
