package dev.yonder.cli.common;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class InstallationTest {
  @TempDir Path root;
  private Installation installation;
  private Path ours;

  @BeforeEach
  void install() throws IOException {
    installation = new Installation(root);
    ours = folderWithDriver("build/lib", "Yonder's driver");
    Files.writeString(ours.resolve("libnvidia-ml.so.1"), "Yonder's NVML");
  }

  @Test
  void putsTheClientLibrariesFirstAndAddsNoEmptyEntry() {
    assertThat(installation.clientLibraryPath(Map.of("LD_LIBRARY_PATH", "/opt/lib")))
        .isEqualTo(Map.of("LD_LIBRARY_PATH", ours + ":/opt/lib"));
    assertThat(installation.clientLibraryPath(Map.of()))
        .isEqualTo(Map.of("LD_LIBRARY_PATH", ours.toString()));
  }

  @Test
  void hidesTheClientLibrariesAndTheirCopiesButNotTheRealDriver() throws IOException {
    Path copy = folderWithDriver("copy", "Yonder's driver");
    Path real = folderWithDriver("real", "NVIDIA's driver");
    Map<String, String> environment =
        Map.of(
            "LD_LIBRARY_PATH",
            ours + ":" + real + ":" + copy,
            "LD_PRELOAD",
            ours.resolve("libnvidia-ml.so.1").toString(),
            "HOME",
            "/home/user");

    assertThat(installation.withoutClientLibraries(environment))
        .isEqualTo(Map.of("LD_LIBRARY_PATH", real.toString(), "HOME", "/home/user"));
  }

  private Path folderWithDriver(String name, String contents) throws IOException {
    Path folder = Files.createDirectories(root.resolve(name));
    Files.writeString(folder.resolve("libcuda.so.1"), contents);
    return folder;
  }
}
