package dev.yonder.protocol.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.protocol.handshake.Message;
import java.io.IOException;
import java.net.BindException;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class ControlChannelTest {
  private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();
  private static final Duration PATIENT = Duration.ofSeconds(30);

  private final ControlListener listener = ControlListener.open();
  private final ControlChannel worker = ControlChannel.connect(listener.path());
  private final ControlChannel node = listener.accept();

  ControlChannelTest() throws IOException {}

  @AfterEach
  void close() throws IOException {
    worker.close();
    node.close();
    listener.close();
  }

  @Test
  void aHandedConnectionOutlivesTheSendersCopyWithItsUnreadBytes() throws IOException {
    try (ClientListener port = ClientListener.open(LOOPBACK, 0);
        Socket client = new Socket(LOOPBACK, port.port())) {
      client.getOutputStream().write(Message.of("attach").encode());
      client.getOutputStream().write(Message.of("next").encode());
      node.send(Message.of("before"));
      try (ClientConnection original = port.accept()) {
        node.send(original.receive(PATIENT), original);
      }

      assertThat(worker.receive()).isEqualTo(new ControlChannel.Received(Message.of("before"), -1));
      ControlChannel.Received received = worker.receive();
      assertThat(received.message().type()).isEqualTo("attach");
      try (var handed = new ClientConnection(new Descriptor(received.descriptor()))) {
        assertThat(handed.receive(PATIENT).type()).isEqualTo("next");
        handed.send(Message.of("attached"));
      }
      assertThat(Message.read(client.getInputStream()).type()).isEqualTo("attached");
      assertThat(client.getInputStream().read()).as("no copy is left open").isEqualTo(-1);
    }
  }

  @Test
  void aPeerThatHasGoneIsNullToAReceiverAndAnErrorToASender() throws IOException {
    worker.send(Message.of("unread"));
    node.close();
    assertThat(worker.receive()).isNull();
    assertThatThrownBy(() -> worker.send(Message.of("late"))).isInstanceOf(IOException.class);
  }

  @Test
  void closingEndsAReceiveOnAnotherThread() throws Exception {
    var receive = new FutureTask<>(worker::receive);
    Thread.ofPlatform().start(receive);
    worker.close();
    assertThat(receive.get()).isNull();
  }

  @Test
  void theSocketIsPrivateAndLeavesNothingBehind() throws IOException {
    var folder = listener.path().getParent();
    assertThat(Files.getPosixFilePermissions(folder))
        .isEqualTo(PosixFilePermissions.fromString("rwx------"));
    listener.close();
    assertThat(folder).doesNotExist();
    assertThatThrownBy(() -> ControlChannel.connect(listener.path()))
        .hasMessageContaining(listener.path().toString());
  }

  @Test
  void aStalledMessageTimesOut() throws IOException {
    try (ClientListener port = ClientListener.open(LOOPBACK, 0);
        Socket client = new Socket(LOOPBACK, port.port());
        ClientConnection connection = port.accept()) {
      client.getOutputStream().write('Y');
      assertThatThrownBy(() -> connection.receive(Duration.ofMillis(20)))
          .isInstanceOf(SocketTimeoutException.class);
    }
  }

  @Test
  void aPortInUseIsNamed() throws IOException {
    try (ClientListener port = ClientListener.open(LOOPBACK, 0)) {
      assertThatThrownBy(() -> ClientListener.open(LOOPBACK, port.port()))
          .isInstanceOf(BindException.class)
          .hasMessageContaining(":" + port.port());
    }
  }
}
