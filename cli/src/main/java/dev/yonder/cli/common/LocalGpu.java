package dev.yonder.cli.common;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** A quick look for a GPU on this machine. The node service makes the real test. */
public final class LocalGpu {
  private LocalGpu() {}

  /** Whether NVIDIA's kernel driver is here, on Linux or under WSL. */
  public static boolean isPresent() {
    return Stream.of("/dev/nvidiactl", "/proc/driver/nvidia/version", "/dev/dxg")
        .map(Path::of)
        .anyMatch(Files::exists);
  }
}
