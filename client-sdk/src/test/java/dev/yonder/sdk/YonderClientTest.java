package dev.yonder.sdk;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatNoException;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.v1.Node;
import dev.yonder.sdk.YonderException.Kind;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class YonderClientTest {
  private static final Duration PATIENT = Duration.ofMinutes(1);
  private static final Duration IMPATIENT = Duration.ofMillis(50);

  @AutoClose private final FakeGateway gateway = new FakeGateway();

  YonderClientTest() throws IOException {}

  @Test
  void findsTheGrpcPortAndShowsItsTokenToBothPorts() throws Exception {
    var discovery = gateway.answerDiscovery();

    try (YonderClient client = connect()) {
      assertThat(client.nodes()).map(Node::getId).containsExactly("one");
    }
    assertThat(discovery.get().text("token")).isEqualTo("secret");
    assertThat(gateway.authorization).isCompletedWithValue("Bearer secret");
  }

  @Test
  void waitsForALeaseOnlyUntilTheLimit() {
    gateway.answerDiscovery();

    try (YonderClient client = connect()) {
      assertThatNoException().isThrownBy(() -> client.awaitLeaseEnd("ended", PATIENT));
      assertFails(
          () -> client.awaitLeaseEnd(FakeGateway.ENDLESS_LEASE, IMPATIENT),
          Kind.TIMED_OUT,
          "within 50 ms");
    }
  }

  @Test
  void namesAGrpcFailure() {
    gateway.answerDiscovery();

    try (YonderClient client = connect()) {
      assertFails(client::leases, Kind.UNAUTHENTICATED, "the token is revoked");
      assertFails(() -> client.migrate("job", PATIENT), Kind.REFUSED, "job has no journal");
    }
  }

  @ParameterizedTest
  @CsvSource({
    "UNAUTHENTICATED, UNAUTHENTICATED",
    "VERSION, INCOMPATIBLE",
    "UNAVAILABLE, UNAVAILABLE",
    "BAD_REQUEST, REFUSED"
  })
  void namesARefusal(RefusalCode code, Kind kind) {
    gateway.answerWith(code.because("the gateway's reason").encode());

    assertFails(this::connect, kind, "the gateway's reason");
  }

  @Test
  void recognisesAnotherKindOfServer() {
    gateway.answerWith("HTTP/1.1 400 Bad Request\r\n\r\n".getBytes(UTF_8));

    assertFails(this::connect, Kind.INCOMPATIBLE, "not a gateway's call port");
  }

  @Test
  void givesUpOnASilentServer() {
    assertFails(
        () -> YonderClient.connect(gateway.address(), "secret", IMPATIENT),
        Kind.TIMED_OUT,
        "did not answer");
  }

  @Test
  void namesTheServerThatCannotBeReached() throws IOException {
    gateway.close();

    assertFails(this::connect, Kind.UNAVAILABLE, "cannot reach " + gateway.address());
  }

  private YonderClient connect() {
    return YonderClient.connect(gateway.address(), "secret", PATIENT);
  }

  private static void assertFails(ThrowingCallable request, Kind kind, String reason) {
    YonderException failure = catchThrowableOfType(YonderException.class, request);
    assertThat(failure).hasMessageContaining(reason);
    assertThat(failure.kind()).isEqualTo(kind);
  }

  @Test
  void aListOfServersIsTriedInTurn() throws IOException {
    try (FakeGateway closing = new FakeGateway();
        FakeGateway serving = new FakeGateway()) {
      var _ = closing.answerWith(new byte[0]);
      var _ = serving.answerDiscovery();

      try (YonderClient client =
          YonderClient.connect(
              List.of(closing.address(), serving.address()), "token", Duration.ofMinutes(1))) {
        assertThat(client.nodes()).hasSize(1);
      }
    }
  }
}
