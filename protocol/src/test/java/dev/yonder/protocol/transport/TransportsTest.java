package dev.yonder.protocol.transport;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.RefusedException;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.UUID;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class TransportsTest {
  private final SocketLane[] sockets = SocketPairs.open(true);

  /** Nothing listens on its socket, as the node sees it for a client in a container of its own. */
  private final Message attach =
      Message.of("attach")
          .with("shm.machine", Files.readString(Path.of("/proc/sys/kernel/random/boot_id")).strip())
          .with("shm.socket", UUID.randomUUID().toString().replace("-", ""))
          .with("shm.key", "0".repeat(32));

  TransportsTest() throws Throwable {}

  @AfterEach
  void release() {
    sockets[0].release();
    sockets[1].release();
  }

  @Test
  void aClientThatNamesNoTransportGetsThePlainSocket() throws Exception {
    assertThat(accept(Message.of("attach"))).isSameAs(sockets[0]);
    assertThat(answer().find("tcp.streams")).isEmpty();
  }

  @Test
  void whatCannotBeHadOrIsUnknownIsPassedOver() throws Exception {
    assertThat(accept(attach.with("transports", "pigeon,shm,tcp"))).isSameAs(sockets[0]);
    assertThat(answer().text("transport")).isEqualTo("tcp");
  }

  @ParameterizedTest
  @CsvSource({
    "shm.machine, elsewhere, on another machine",
    "lane, 0, in a container",
    "shm.socket, ../other, shm.socket is not 32 hexadecimal digits",
    "transports, pigeon, none of the transports"
  })
  void withNothingLeftTheRefusalSaysWhy(String key, String value, String reason) {
    assertThatThrownBy(() -> accept(attach.with("transports", "shm").with(key, value)))
        .isInstanceOf(RefusedException.class)
        .hasMessageContaining(reason);
  }

  @Test
  void grantsNoMoreThanSixteenStreams() throws Exception {
    assertThat(accept(attach.with("tcp.streams", 1L << 40))).isInstanceOf(StripedLane.class);
    assertThat(answer().number("tcp.streams")).isEqualTo(16);
  }

  private Connection accept(Message request) throws RefusedException {
    return Transports.accept(new Peer(sockets[0]), request, Message.of("attached"));
  }

  private Message answer() throws IOException {
    MemorySegment bytes = Arena.ofAuto().allocate(1024);
    sockets[1].read(bytes.address(), 1024);
    return Message.read(new ByteArrayInputStream(bytes.toArray(JAVA_BYTE)));
  }
}
