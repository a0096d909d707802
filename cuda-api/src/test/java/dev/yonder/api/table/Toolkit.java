package dev.yonder.api.table;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.File;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;

/** The installed CUDA toolkit's headers, and a folder to compile against them in. */
record Toolkit(Path headers, Path folder) {
  /** Skips the test where there is none, except in CI. */
  static Toolkit find(Path folder) throws IOException, InterruptedException {
    String path = System.getenv("PATH") + File.pathSeparator + "/usr/local/cuda/bin";
    Optional<Path> nvcc =
        Arrays.stream(path.split(File.pathSeparator))
            .map(entry -> Path.of(entry, "nvcc"))
            .filter(Files::isExecutable)
            .findFirst();
    if ("true".equals(System.getenv("CI"))) {
      assertThat(nvcc).as("nvcc, which CI must have").isPresent();
    }
    assumeTrue(nvcc.isPresent(), "nvcc is not installed: this test needs the CUDA 13 toolkit");

    // nvcc may be a wrapper, so it is asked where its headers are.
    Path probe = Files.writeString(folder.resolve("probe.cpp"), "#include <cuda.h>\n");
    String header =
        Arrays.stream(run(nvcc.orElseThrow().toString(), "-M", probe.toString()).split("\\s+"))
            .filter(file -> file.endsWith("/cuda.h"))
            .findFirst()
            .orElseThrow();
    return new Toolkit(Path.of(header).getParent(), folder);
  }

  String read(String header) throws IOException {
    return Files.readString(headers.resolve(header));
  }

  /** Fails with the compiler's messages unless the source compiles. */
  void assertCompiles(String source) throws IOException, InterruptedException {
    run(
        System.getenv().getOrDefault("CXX", "c++"),
        "-std=c++20",
        "-fsyntax-only",
        "-I" + headers,
        "-I" + folder,
        "-I../cuda-client/src",
        Files.writeString(folder.resolve("check.cpp"), source).toString());
  }

  private static String run(String... command) throws IOException, InterruptedException {
    Process process = new ProcessBuilder(command).redirectErrorStream(true).start();
    String output = new String(process.getInputStream().readAllBytes(), UTF_8);
    assertThat(process.waitFor()).as("%s%n%s", String.join(" ", command), output).isZero();
    return output;
  }
}
