package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Processes;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import dev.yonder.systemtest.fixture.Waits;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class CachedModuleTest {
  private static final long MODULE_BYTES = 3_000_000;
  private static final Pattern SENT = Pattern.compile("bytes: (\\d+) sent");

  @Test
  @Timeout(300)
  void aModuleIsSentOnceAndIsStillThereForAReplayWithNoCache() throws IOException {
    try (Running first = start(SimulatedCluster.shared())) {
      assertThat(bytesSent(runKernel(first))).isGreaterThan(MODULE_BYTES);
    }

    SimulatedCluster cluster = SimulatedCluster.shared();
    try (Running second = start(cluster)) {
      try (Stream<Path> files = Files.walk(cluster.folder().resolve("modules"))) {
        List<Path> images = files.filter(Files::isRegularFile).toList();
        assertThat(images).hasSize(1);
        Files.delete(images.getFirst());
      }
      Waits.eventually().until(() -> workerPid(cluster) > 0);
      ProcessHandle worker = ProcessHandle.of(workerPid(cluster)).orElseThrow();
      worker.destroyForcibly();
      Processes.awaitEnd(List.of(worker));

      assertThat(bytesSent(runKernel(second))).isLessThan(MODULE_BYTES / 10);
    }
  }

  private static Running start(SimulatedCluster cluster) {
    return cluster
        .program(Programs.driver("large_module.cpp"), 42)
        .with("YONDER_MODULE_CACHE", 1)
        .with("YONDER_STATS", 1)
        .start()
        .awaitOutput("loaded");
  }

  private static Result runKernel(Running program) {
    Result result = program.send("\n").finish().assertSuccess();
    assertThat(result.output()).isEqualTo("loaded\n42\n");
    return result;
  }

  private static long bytesSent(Result result) {
    return Long.parseLong(
        SENT.matcher(result.errors()).results().findFirst().orElseThrow().group(1));
  }

  private static long workerPid(SimulatedCluster cluster) {
    return cluster.leases().at("/0/workers/0/pid").asLong(0);
  }
}
