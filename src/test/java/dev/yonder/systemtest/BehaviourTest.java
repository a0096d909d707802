package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Runs every program in {@code src/test/programs/behaviour}. Each checks its own results, and
 * {@code run.sh} in that folder holds NVIDIA's driver to the same expectations.
 */
class BehaviourTest {
  static List<String> sources() throws IOException {
    try (Stream<Path> files = Files.list(Checkout.ROOT.resolve("src/test/programs/behaviour"))) {
      return files
          .map(file -> file.getFileName().toString())
          .filter(name -> name.endsWith(".cu") && !name.endsWith("_gpu.cu"))
          .sorted()
          .toList();
    }
  }

  @ParameterizedTest
  @MethodSource("sources")
  void everyCasePasses(String source) {
    Path program = Programs.cuda("behaviour/" + source, "-lcuda");

    Result result = SimulatedCluster.shared().program(program).run();

    assertThat(result.assertSuccess().output()).matches("([1-9]\\d*) of \\1 cases passed\n");
  }
}
