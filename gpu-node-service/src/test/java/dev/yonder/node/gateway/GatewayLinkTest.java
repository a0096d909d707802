package dev.yonder.node.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.mps.pool.Timers;
import dev.yonder.mps.pool.WorkerPool;
import dev.yonder.node.client.ClientTable;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeOrders;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.RegisterRequest;
import dev.yonder.protocol.v1.RetireResponse;
import io.grpc.Status;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class GatewayLinkTest {
  private final Timers never = (_, _) -> {};
  private final WorkerPool unused =
      new WorkerPool(
          () -> {
            throw new IOException("unused");
          },
          never);
  private final ClientTable clients =
      new ClientTable(Map.of("", unused), never, Duration.ofSeconds(1), new SimpleMeterRegistry());
  private final FakeRegistry registry = new FakeRegistry();
  private final GatewayLink link =
      new GatewayLink(registry, clients, Map::of, new SimpleMeterRegistry());

  @Test
  void triesUntilTheGatewayAnswersAndThenSendsHeartbeats() {
    assertThat(exchange(Status.UNAVAILABLE))
        .isPositive()
        .isLessThan(GatewayLink.HEARTBEAT_INTERVAL);
    assertThat(exchange(Status.OK)).isEqualTo(GatewayLink.HEARTBEAT_INTERVAL);
    exchange(Status.OK);
    assertThat(registry.calls).containsExactly("register 0", "register 0", "heartbeat 0");
  }

  @Test
  void slowsDownWhenTheGatewayStaysAway() {
    for (int attempt = 0; attempt < 200; attempt++) {
      exchange(Status.UNAVAILABLE);
    }
    assertThat(exchange(Status.UNAVAILABLE)).isEqualTo(GatewayLink.HEARTBEAT_INTERVAL);
  }

  @Test
  void keepsItsClientsThroughAnOutageAndRegistersAgainWithThem() {
    exchange(Status.OK);
    clients.admit(AdmitRequest.newBuilder().setClient("a").build());
    exchange(Status.UNAVAILABLE);
    exchange(Status.UNAUTHENTICATED);
    exchange(Status.NOT_FOUND);
    exchange(Status.OK);
    assertThat(registry.calls).endsWith("heartbeat 1", "register 1");
  }

  @Test
  void dropsTheClientsThatTheGatewayHasEnded() {
    clients.admit(AdmitRequest.newBuilder().setClient("a").build());
    registry.orders =
        NodeOrders.newBuilder().addDropClients(ClientEpoch.newBuilder().setId("a")).build();
    exchange(Status.OK);
    exchange(Status.OK);
    assertThat(registry.calls).containsExactly("register 1", "heartbeat 0");
  }

  @Test
  void givesUpOnAWrongTokenAtTheStart() {
    assertThatThrownBy(() -> exchange(Status.UNAUTHENTICATED.withDescription("wrong token")))
        .hasMessage("the gateway refused this node: wrong token");
  }

  @Test
  void givesUpWhenAnotherProcessHasItsId() {
    exchange(Status.OK);
    assertThatThrownBy(() -> exchange(Status.FAILED_PRECONDITION.withDescription("replaced")))
        .hasMessageContaining("replaced");
  }

  private Duration exchange(Status outcome) {
    registry.outcome = outcome;
    return link.exchange(RegisterRequest.getDefaultInstance());
  }

  private static final class FakeRegistry implements Registry {
    /** Each call's name, and how many clients it reported. */
    final List<String> calls = new ArrayList<>();

    Status outcome = Status.OK;
    NodeOrders orders = NodeOrders.getDefaultInstance();

    @Override
    public NodeOrders register(RegisterRequest request) {
      return answer("register " + request.getReport().getClientsCount());
    }

    @Override
    public NodeOrders heartbeat(NodeReport report) {
      return answer("heartbeat " + report.getClientsCount());
    }

    @Override
    public RetireResponse retire(NodeIdentity node) {
      answer("retire");
      return RetireResponse.getDefaultInstance();
    }

    @Override
    public void deregister(NodeIdentity node) {
      answer("deregister");
    }

    private NodeOrders answer(String call) {
      calls.add(call);
      if (!outcome.isOk()) {
        throw outcome.asRuntimeException();
      }
      return orders;
    }
  }
}
