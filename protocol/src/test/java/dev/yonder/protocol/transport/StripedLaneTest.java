package dev.yonder.protocol.transport;

import static dev.yonder.protocol.transport.StripedLane.LEAST_STRIPED_BYTES;
import static dev.yonder.protocol.transport.StripedLane.MOST_STRIPED_BYTES;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.protocol.handshake.Message;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class StripedLaneTest extends LaneContract {
  private static final int STREAMS = 3;
  private static final int ANSWER_BYTES = Message.of("attached").encode().length;

  private SocketLane[] main;
  private SocketLane[] stream;

  @Override
  Ends connect() throws Throwable {
    main = SocketPairs.open(true);
    Ends ends =
        new Ends(new StripedLane(main[0], STREAMS, "b"), new StripedLane(main[1], STREAMS, "b"));
    for (int index = STREAMS; index >= 0; index--) {
      stream = SocketPairs.open(true);
      ends.near().join(new Peer(stream[0]), join("b", index));
      ends.far().join(new Peer(stream[1]), join("b", index));
      // Both ends are a worker's, so each has answered.
      readFully(stream[0], ANSWER_BYTES);
      readFully(stream[1], ANSWER_BYTES);
    }
    return ends;
  }

  @ParameterizedTest
  @CsvSource({"0, 0", "1, -1", "1, " + (MOST_STRIPED_BYTES + 1)})
  void anImpossibleRecordEndsTheConnection(int inline, int striped) {
    long header = arena.allocate(8).address();
    Native.putInt(header, inline);
    Native.putInt(header + 4, striped);
    main[0].write(header, 8, 0, 0);

    assertThatThrownBy(() -> readFully(far, 1)).hasMessageContaining("impossible record");
  }

  @Test
  void theLossOfOneStreamEndsTheConnectionAtBothEnds() {
    long bytes = arena.allocate(LEAST_STRIPED_BYTES).address();
    stream[0].close();

    assertThatThrownBy(() -> near.write(0, 0, bytes, LEAST_STRIPED_BYTES))
        .isInstanceOf(LaneClosedException.class);
    assertThatThrownBy(() -> readFully(far, LEAST_STRIPED_BYTES))
        .isInstanceOf(LaneClosedException.class);
  }

  @ParameterizedTest
  @CsvSource({"other, 0", "b, -1", "b, 4", "b, 1"})
  void aStreamOfAnotherConnectionOrOneTooManyIsRefused(String bundle, int index) throws Throwable {
    SocketLane[] unwanted = SocketPairs.open(true);
    SocketLane[] first = SocketPairs.open(true);
    StripedLane lane = new StripedLane(first[0], STREAMS, "b");
    lane.join(new Peer(first[1]), join("b", 1));

    lane.join(new Peer(unwanted[0]), join(bundle, index));

    assertThat(new String(readFully(unwanted[1], 20), ISO_8859_1)).endsWith("type=refused");
    unwanted[1].release();
    lane.release();
  }

  private static Message join(String bundle, int index) {
    return Message.of("attach").with("tcp.bundle", bundle).with("join", index);
  }
}
