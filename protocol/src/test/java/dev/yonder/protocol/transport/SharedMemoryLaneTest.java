package dev.yonder.protocol.transport;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.protocol.control.SharedFile;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class SharedMemoryLaneTest extends LaneContract {
  private record Ring(SharedRing writer, SharedRing reader, long memory, SocketLane writersBell) {}

  private Ring outward;
  private Ring inward;

  @Override
  Ends connect() throws Throwable {
    outward = ring();
    inward = ring();
    return new Ends(
        new SharedMemoryLane(inward.reader, outward.writer),
        new SharedMemoryLane(outward.reader, inward.writer));
  }

  @ParameterizedTest
  @ValueSource(longs = {-1, SharedRing.CAPACITY + 1, Long.MAX_VALUE, Long.MIN_VALUE})
  void aWriterThatClaimsMoreThanTheRingHoldsEndsTheConnection(long written) {
    Native.putLong(inward.memory + SharedRing.WRITTEN, written);

    assertThatThrownBy(() -> readFully(near, 1)).hasMessageContaining("damaged");
  }

  @ParameterizedTest
  @ValueSource(longs = {-1, SharedRing.CAPACITY + 1, Long.MAX_VALUE, Long.MIN_VALUE})
  void aReaderThatClaimsWhatWasNeverWrittenEndsTheConnection(long read) {
    long bytes = arena.allocate(SharedRing.CAPACITY).address();
    near.write(bytes, SharedRing.CAPACITY, 0, 0);
    Native.putLong(outward.memory + SharedRing.READ, read);

    assertThatThrownBy(() -> near.write(bytes, 1, 0, 0)).hasMessageContaining("damaged");
  }

  @Test
  void aPeerThatDiesWithoutAWordWakesTheReader() {
    var reader = threads.submit(() -> readFully(near, 1));
    inward.writersBell.close();

    assertThatThrownBy(reader::get).hasCauseInstanceOf(LaneClosedException.class);
  }

  private static Ring ring() throws Throwable {
    SocketLane[] bell = SocketPairs.open(false);
    try (SharedFile file = SharedFile.create("ring", SharedRing.FILE_BYTES)) {
      long memory = file.map(0, 0, SharedRing.FILE_BYTES);
      return new Ring(
          new SharedRing(memory, bell[0]),
          new SharedRing(file.map(0, 0, SharedRing.FILE_BYTES), bell[1]),
          memory,
          bell[0]);
    }
  }
}
