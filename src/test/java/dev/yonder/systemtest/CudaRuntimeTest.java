package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import dev.yonder.systemtest.fixture.Wiretap;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.Test;

/** A program from nvcc, with NVIDIA's runtime linked in statically, on a machine with no GPU. */
class CudaRuntimeTest {
  private static final long COUNT = 5000;
  private static final String SUM = COUNT * (COUNT + 1) * (2 * COUNT + 1) / 6 + "\n";

  private final Path program = Programs.cuda("sum_of_squares.cu");

  @Test
  void givesTheRightResultOnAClusterOfItsOwn() {
    Result result = Checkout.yonder("run", "--simulate", "--relay", "--", program, COUNT).run();

    assertThat(result.assertSuccess().output()).isEqualTo(SUM);
    assertThat(result.errors()).contains("simulator");
  }

  @Test
  void callsPassThroughTheGatewayOnlyWithRelay() throws IOException {
    assertThat(lanesThroughTheGateway("0")).isZero();
    assertThat(lanesThroughTheGateway("1")).isEqualTo(2);
  }

  private int lanesThroughTheGateway(String relay) throws IOException {
    SimulatedCluster cluster = SimulatedCluster.shared();
    AtomicInteger lanes = new AtomicInteger();
    UnaryOperator<String> count =
        piece -> {
          lanes.addAndGet(piece.contains("type=attach\0") ? 1 : 0);
          return piece;
        };
    try (Wiretap tap = new Wiretap(cluster, count)) {
      Result result =
          cluster
              .program(program, COUNT)
              .with("YONDER_SERVER", tap.address())
              .with("YONDER_RELAY", relay)
              .run();
      assertThat(result.assertSuccess().output()).isEqualTo(SUM);
      return lanes.get();
    }
  }
}
