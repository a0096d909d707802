package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class JvmHostTest {
  @Test
  void aJvmUsesTheDriverAndKeepsItsOwnSignals() {
    Path java = Path.of(System.getProperty("java.home"), "bin", "java");
    Path source = Checkout.ROOT.resolve("src/test/programs/JvmHost.java");

    Result result =
        SimulatedCluster.shared()
            .program(java, "--enable-native-access=ALL-UNNAMED", "-XX:TieredStopAtLevel=1", source)
            .run();

    assertThat(result.assertSuccess().output()).isEqualTo("the callback saw 42\n");
  }
}
