package dev.yonder.protocol.handshake;

import static dev.yonder.protocol.handshake.ProtocolVersion.NEWEST;
import static dev.yonder.protocol.handshake.ProtocolVersion.OLDEST;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;

class ProtocolVersionTest {
  @Test
  void agreesOnTheNewestInCommon() throws RefusedException {
    assertThat(ProtocolVersion.agree(0, NEWEST + 5)).isEqualTo(NEWEST);
  }

  @Test
  void saysWhichSideToUpgrade() {
    assertThatThrownBy(() -> ProtocolVersion.agree(NEWEST + 1, NEWEST + 2))
        .hasMessageEndingWith("upgrade the server");
    assertThatThrownBy(() -> ProtocolVersion.agree(OLDEST - 1, OLDEST - 1))
        .hasMessageEndingWith("upgrade the client");
  }
}
