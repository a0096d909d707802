package dev.yonder.sdk;

import dev.yonder.protocol.handshake.MalformedMessageException;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.ProtocolVersion;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.sdk.YonderException.Kind;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.time.Duration;

/** Asks a gateway's call port where its other ports are. */
final class CallPort {
  private static final int REASON_CHARACTERS = 500;

  private CallPort() {}

  static Endpoints discover(ServerAddress server, String token, Duration timeout) {
    Message request =
        Message.of("discover")
            .with("protocol.min", ProtocolVersion.OLDEST)
            .with("protocol.max", ProtocolVersion.NEWEST)
            .with("token", token);
    try {
      Message answer = exchange(server, request, timeout);
      if (answer.type().equals("refused")) {
        throw refusal(server, answer);
      }
      return new Endpoints(
          address(server, answer, "grpc.port"), address(server, answer, "http.port"));
    } catch (MalformedMessageException e) {
      throw new YonderException(
          Kind.INCOMPATIBLE, server + " is not a gateway's call port: " + e.getMessage(), e);
    } catch (SocketTimeoutException e) {
      throw new YonderException(
          Kind.TIMED_OUT, server + " did not answer within " + timeout.toMillis() + " ms", e);
    } catch (IOException e) {
      String reason = e instanceof UnknownHostException ? "unknown host" : e.getMessage();
      throw new YonderException(Kind.UNAVAILABLE, "cannot reach " + server + ": " + reason, e);
    }
  }

  private static Message exchange(ServerAddress server, Message request, Duration timeout)
      throws IOException {
    int timeoutMs = Math.clamp(timeout.toMillis(), 1, Integer.MAX_VALUE);
    try (Socket socket = new Socket()) {
      socket.connect(new InetSocketAddress(server.host(), server.port()), timeoutMs);
      socket.setSoTimeout(timeoutMs);
      socket.getOutputStream().write(request.encode());
      return Message.read(socket.getInputStream());
    }
  }

  private static ServerAddress address(ServerAddress server, Message answer, String portKey) {
    long port = answer.number(portKey);
    if (port < 1 || port > 65535) {
      throw new MalformedMessageException(portKey + " is " + port);
    }
    return new ServerAddress(server.host(), (int) port);
  }

  private static YonderException refusal(ServerAddress server, Message answer) {
    String code = answer.text("code");
    Kind kind = Kind.REFUSED;
    if (code.equals(RefusalCode.UNAUTHENTICATED.text())) {
      kind = Kind.UNAUTHENTICATED;
    } else if (code.equals(RefusalCode.VERSION.text())) {
      kind = Kind.INCOMPATIBLE;
    } else if (code.equals(RefusalCode.UNAVAILABLE.text())) {
      kind = Kind.UNAVAILABLE;
    }
    String reason = PeerText.oneLine(answer.text("reason"), REASON_CHARACTERS);
    return new YonderException(kind, server + " refused: " + reason, null);
  }
}
