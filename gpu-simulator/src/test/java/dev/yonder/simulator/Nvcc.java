package dev.yonder.simulator;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Compiles the programs in src/test/cuda, each once for a set of options. */
final class Nvcc {
  private static final Map<String, Path> BUILT = new HashMap<>();

  private Nvcc() {}

  static byte[] bytes(String source, String options) {
    try {
      return Files.readAllBytes(build(source, options));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  static Path build(String source, String options) {
    Path nvcc = locate();
    return BUILT.computeIfAbsent(source + " " + options, _ -> run(nvcc, source, options));
  }

  private static Path locate() {
    String path = System.getenv().getOrDefault("PATH", "") + ":/usr/local/cuda/bin";
    Optional<Path> nvcc =
        Arrays.stream(path.split(":"))
            .map(folder -> Path.of(folder, "nvcc"))
            .filter(Files::isExecutable)
            .findFirst();
    if ("true".equals(System.getenv("CI"))) {
      assertThat(nvcc).as("nvcc, which CI must have").isPresent();
    }
    assumeTrue(nvcc.isPresent(), "nvcc is not installed: this test needs the CUDA 13 toolkit");
    return nvcc.orElseThrow();
  }

  private static Path run(Path nvcc, String source, String options) {
    try {
      Path folder = Files.createDirectories(Path.of("target", "nvcc"));
      Path output = folder.resolve(source + options.replaceAll("\\W+", "-"));
      List<String> command = new ArrayList<>(List.of(nvcc.toString()));
      command.addAll(List.of(options.split(" ")));
      command.addAll(List.of("src/test/cuda/" + source, "-o", output.toString()));
      Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
      String log = new String(process.getInputStream().readAllBytes());
      assertThat(process.onExit().join().exitValue()).as(log).isZero();
      return output.toAbsolutePath();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
