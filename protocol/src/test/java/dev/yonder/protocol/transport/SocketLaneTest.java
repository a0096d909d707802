package dev.yonder.protocol.transport;

import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

@ParameterizedClass(name = "blocking: {0}")
@ValueSource(booleans = {true, false})
class SocketLaneTest extends LaneContract {
  private final boolean blocking;

  SocketLaneTest(boolean blocking) {
    this.blocking = blocking;
  }

  @Override
  Ends connect() throws Throwable {
    SocketLane[] pair = SocketPairs.open(blocking);
    return new Ends(pair[0], pair[1]);
  }
}
