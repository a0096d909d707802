package dev.yonder.protocol.transport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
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
  private static final int LARGE_BYTES = 28 << 20;

  record Ends(Connection near, Connection far) {}

  final Arena arena = Arena.ofShared();
  final ExecutorService threads = Executors.newCachedThreadPool();
  private final List<Connection> opened = new ArrayList<>();
  Connection near;
  Connection far;

  abstract Ends connect() throws Throwable;

  @BeforeEach
  void open() throws Throwable {
    Ends ends = connect();
    near = ends.near();
    far = ends.far();
    opened.addAll(List.of(near, far));
  }

  @AfterEach
  void close() {
    opened.forEach(Connection::close);
    threads.close();
    opened.forEach(Connection::release);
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

  @Test
  void aStreamGoesOnOverANewConnectionFromWhereItsReaderHadGot() throws Throwable {
    int piece = 1 << 20;
    int pieces = 6;
    byte[] bytes = new byte[pieces * piece];
    new Random(2).nextBytes(bytes);
    long source = arena.allocateFrom(JAVA_BYTE, bytes).address();
    ResumableLane stream = new ResumableLane(Native.allocate(arena, 32 << 20), 32 << 20, () -> {});
    stream.resume(near, 0);
    Future<?> writer =
        threads.submit(
            () -> {
              for (long at = source; at < source + bytes.length; at += piece) {
                stream.write(at, 3, at + 3, piece - 3);
              }
            });
    int had = piece + 5;
    byte[] before = readFully(far, had);

    stream.detach();
    open();
    writer.get();
    assertThat(stream.canResume(had)).isTrue();
    stream.resume(near, had);
    var _ = threads.submit(() -> stream.write(0, 0, 0, 0));
    byte[] after = readFully(far, bytes.length - had);

    assertThat(Arrays.mismatch(before, 0, had, bytes, 0, had)).isEqualTo(-1);
    assertThat(Arrays.mismatch(after, 0, after.length, bytes, had, bytes.length)).isEqualTo(-1);
  }

  private long address(int... bytes) {
    MemorySegment segment = arena.allocate(bytes.length);
    for (int index = 0; index < bytes.length; index++) {
      segment.set(JAVA_BYTE, index, (byte) bytes[index]);
    }
    return segment.address();
  }

  byte[] readFully(Lane lane, int length) {
    MemorySegment target = arena.allocate(length);
    for (int got = 0; got < length; got += lane.read(target.address() + got, length - got)) {
      lane.awaitReadable(FOREVER_NS);
    }
    return target.toArray(JAVA_BYTE);
  }
}
