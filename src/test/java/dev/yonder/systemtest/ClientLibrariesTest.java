package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import java.util.List;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What Yonder's libraries promise that NVIDIA's do not. */
class ClientLibrariesTest {
  @ParameterizedTest
  @CsvSource({"libcuda.so.1, cu, cuInit", "libnvidia-ml.so.1, nvml, nvmlInit_v2"})
  void aLibraryExportsOnlyItsApi(String library, String prefix, String example) {
    String symbols = inspect(library, "nm", "--dynamic", "--defined-only");

    assertThat(matches(symbols, "(?m)(\\S+)$"))
        .contains(example)
        .allMatch(name -> name.startsWith(prefix));
  }

  @ParameterizedTest
  @ValueSource(strings = {"libcuda.so.1", "libnvidia-ml.so.1"})
  void aLibraryNeedsOnlyLibcAndItsLoader(String library) {
    String entries = inspect(library, "readelf", "--dynamic");

    assertThat(matches(entries, "\\(NEEDED\\).*\\[(.*)]"))
        .filteredOn(name -> !name.startsWith("ld-linux"))
        .containsExactly("libc.so.6");
  }

  @Test
  void anUnsupportedCallIsNamedOnceAndDoesNoHarm() {
    Result result = SimulatedCluster.shared().program(Programs.driver("unsupported.cpp")).run();

    assertThat(result.assertSuccess().output()).isEqualTo("801 801 0\n");
    assertThat(result.errors().lines().filter(line -> !line.contains("simulated")))
        .containsExactly("yonder: cuGLInit is not supported");
  }

  @Test
  void nvmlAnswersWithoutTakingALease() {
    SimulatedCluster cluster = SimulatedCluster.shared();
    try (Running query = cluster.program(Programs.driver("nvml_query.cpp")).start()) {
      assertThat(query.awaitOutput("\n").output())
          .isEqualTo("1 GPU, compute capability 7.5, MIG 0, 0 links, results 0 3\n");
      assertThat(cluster.leases()).isEmpty();
      query.finish().assertSuccess();
    }
  }

  @Test
  void moreLaunchesAddNoAwaitedCalls() {
    int awaitedByFew = awaitedCalls(10);

    assertThat(awaitedCalls(10_000)).isEqualTo(awaitedByFew).isLessThan(30);
  }

  private static int awaitedCalls(int launches) {
    Result result =
        SimulatedCluster.shared()
            .program(Programs.cuda("launch_many.cu"), launches)
            .with("YONDER_STATS", 1)
            .run();
    assertThat(result.assertSuccess().output()).isEqualTo(launches + " launches, cudaSuccess\n");
    List<String> counts = matches(result.errors(), "(\\d+) awaited");
    assertThat(counts).as(result.errors()).hasSize(1);
    return Integer.parseInt(counts.getFirst());
  }

  private static String inspect(String library, String tool, Object... options) {
    return Command.ofOptionalTool(tool)
        .arguments(options)
        .arguments(Checkout.LIBRARIES.resolve(library))
        .run()
        .assertSuccess()
        .output();
  }

  private static List<String> matches(String text, String pattern) {
    return Pattern.compile(pattern).matcher(text).results().map(match -> match.group(1)).toList();
  }
}
