package dev.yonder.protocol.transport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayOutputStream;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ResumableLaneTest {
  private static final int CAPACITY = 1024;
  private static final int BUFFERS = 8;

  /** A connection that takes so many bytes, and then fails in the middle of a write. */
  private static final class Wire implements Lane {
    final ByteArrayOutputStream taken = new ByteArrayOutputStream();
    int room;
    int readable;

    Wire(int room) {
      this.room = room;
    }

    @Override
    public int read(long address, int capacity) {
      if (readable == 0) {
        throw new LaneClosedException("ended");
      }
      readable--;
      return 1;
    }

    @Override
    public void awaitReadable(long timeoutNs) {}

    @Override
    public void write(long first, int firstLength, long second, int secondLength) {
      for (int index = 0; index < firstLength + secondLength; index++, room--) {
        if (room == 0) {
          throw new LaneClosedException("cut");
        }
        taken.write(
            Native.getByte(index < firstLength ? first + index : second + index - firstLength));
      }
    }

    @Override
    public void close() {}
  }

  @AutoClose private final Arena arena = Arena.ofShared();
  private final AtomicInteger breaks = new AtomicInteger();
  private final long scratch = Native.allocate(arena, CAPACITY);
  private final ResumableLane lane =
      new ResumableLane(Native.allocate(arena, CAPACITY), CAPACITY, breaks::incrementAndGet);

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4, 5})
  void thePeerGetsEveryByteOnceHoweverTheConnectionsBreak(long seed) {
    Random random = new Random(seed);
    byte[] all = new byte[100_000];
    random.nextBytes(all);
    MemorySegment source = arena.allocateFrom(JAVA_BYTE, all);
    ByteArrayOutputStream peer = new ByteArrayOutputStream();
    long buffers = Native.allocate(arena, BUFFERS * CAPACITY / 4);
    int written = 0;
    while (peer.size() < all.length) {
      Wire wire = new Wire(random.nextInt(3 * CAPACITY));
      lane.detach();
      assertThat(lane.canResume(peer.size())).isTrue();
      lane.resume(wire, peer.size());
      int before = breaks.get();
      lane.write(0, 0, 0, 0);
      while (breaks.get() == before && written < all.length) {
        int length = Math.min(all.length - written, random.nextInt(CAPACITY / 4));
        int split = random.nextInt(length + 1);
        long address = source.address() + written;
        if (random.nextBoolean()) {
          lane.write(address, split, address + split, length - split);
        } else {
          long buffer = buffers + random.nextInt(BUFFERS) * CAPACITY / 4;
          lane.reclaim(buffer, CAPACITY / 4);
          Native.copy(address + split, buffer, length - split);
          lane.lend(address, split, buffer, length - split);
        }
        written += length;
      }
      // What was on its way is lost with the connection.
      int lost = written == all.length ? 0 : random.nextInt(CAPACITY / 4);
      int least = Math.max(0, written - CAPACITY / 2 - peer.size());
      int kept = Math.min(wire.taken.size(), Math.max(least, wire.taken.size() - lost));
      peer.write(wire.taken.toByteArray(), 0, kept);
    }
    assertThat(Arrays.mismatch(peer.toByteArray(), all)).isEqualTo(-1);
    assertThat(breaks).hasValueGreaterThan(20);
  }

  @Test
  void aPeerThatLacksMoreThanIsKeptOrClaimsMoreThanWasWrittenCannotResume() {
    lane.resume(new Wire(Integer.MAX_VALUE), 0);
    for (int count = 0; count < 8; count++) {
      lane.write(scratch, CAPACITY / 4, 0, 0);
    }

    assertThat(lane.canResume(CAPACITY - 1)).isFalse();
    assertThat(lane.canResume(2 * CAPACITY + 1)).isFalse();
    assertThat(lane.canResume(2 * CAPACITY)).isTrue();
  }

  @Test
  void withNoConnectionAWriterWaitsOnceAQuarterOfTheRingIsUnsent() {
    lane.write(scratch, CAPACITY / 4, 0, 0);
    CompletableFuture<Void> more = CompletableFuture.runAsync(() -> lane.write(scratch, 1, 0, 0));
    assertThat(lane.canResume(CAPACITY / 4 + 1)).isFalse();

    Wire wire = new Wire(CAPACITY);
    lane.resume(wire, 0);
    more.join();

    assertThat(wire.taken.size()).isEqualTo(CAPACITY / 4 + 1);
  }

  @Test
  void whatHasArrivedIsStillReadAfterAWriteHasFailed() {
    Wire wire = new Wire(0);
    wire.readable = 1;
    lane.resume(wire, 0);
    lane.write(scratch, 1, 0, 0);

    assertThat(lane.read(scratch, 1)).isOne();
    assertThat(lane.read(scratch, 1)).isZero();
    assertThat(lane.received()).isOne();
  }

  @Test
  void lentBytesThatNoPeerCanLackAreNeverCopied() {
    long ring = Native.allocate(arena, CAPACITY);
    ResumableLane lending = new ResumableLane(ring, CAPACITY, () -> {});
    lending.resume(new Wire(Integer.MAX_VALUE), 0);
    long ones = arena.allocate(CAPACITY).fill((byte) 1).address();

    for (int count = 0; count < 20; count++) {
      long buffer = ones + count % 4 * CAPACITY / 4;
      lending.reclaim(buffer, CAPACITY / 4);
      lending.lend(0, 0, buffer, CAPACITY / 4);
    }

    assertThat(Native.mismatch(ring, scratch, CAPACITY)).isEqualTo(-1);
  }

  @Test
  void afterAGoodbyeABreakIsTheEnd() {
    lane.resume(new Wire(0), 0);
    lane.expectEnd();

    assertThatThrownBy(() -> lane.read(scratch, 1)).isInstanceOf(LaneClosedException.class);
    assertThat(breaks).hasValue(0);
  }
}
