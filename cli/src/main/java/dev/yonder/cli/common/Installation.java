package dev.yonder.cli.common;

import static java.util.stream.Collectors.joining;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A built checkout or an unpacked bundle. {@code scripts/build} describes its layout. */
public record Installation(Path root) {
  private static final String LIBRARY_PATH = "LD_LIBRARY_PATH";
  private static final String PRELOAD = "LD_PRELOAD";
  private static final List<String> CLIENT_LIBRARIES = List.of("libcuda.so.1", "libnvidia-ml.so.1");

  /** The one that this CLI was started from. */
  public static Installation current() {
    String root = System.getProperty("yonder.root");
    if (root == null) {
      throw new CommandFailure("the property yonder.root is not set; start the CLI with ./yonder");
    }
    return new Installation(Path.of(root));
  }

  public Path javaHome() {
    return Path.of(System.getProperty("java.home"));
  }

  public Path program(String name) {
    return build().resolve("bin").resolve(name);
  }

  public List<Path> clientLibraries() {
    return CLIENT_LIBRARIES.stream().map(libraries()::resolve).toList();
  }

  public String classPath(String module) throws IOException {
    return Files.readAllLines(build().resolve("classpath").resolve(module)).stream()
        .map(jar -> build().resolve(jar).toString())
        .collect(joining(":"));
  }

  /** The module's archive of classes, if {@code scripts/class-data} has made one. */
  public Optional<Path> classData(String module) {
    return Optional.of(build().resolve("class-data").resolve(module + ".jsa"))
        .filter(Files::exists);
  }

  /** The variable that makes a program with this environment load the client libraries. */
  public Map<String, String> clientLibraryPath(Map<String, String> environment) {
    String rest = environment.getOrDefault(LIBRARY_PATH, "");
    return Map.of(LIBRARY_PATH, libraries() + (rest.isEmpty() ? "" : ":" + rest));
  }

  /**
   * The environment, less whatever leads the loader to the client libraries or copies of them. A
   * node that loaded those would take Yonder for its own GPU driver.
   */
  public Map<String, String> withoutClientLibraries(Map<String, String> environment)
      throws IOException {
    List<String> folders = new ArrayList<>();
    for (String folder : environment.getOrDefault(LIBRARY_PATH, "").split(":", -1)) {
      if (!isClientLibrary(Path.of(folder).resolve(CLIENT_LIBRARIES.getFirst()))) {
        folders.add(folder);
      }
    }
    List<String> preloaded = new ArrayList<>();
    for (String library : environment.getOrDefault(PRELOAD, "").split("[: ]", -1)) {
      if (!isClientLibrary(Path.of(library))) {
        preloaded.add(library);
      }
    }
    Map<String, String> cleaned = new HashMap<>(environment);
    cleaned.put(LIBRARY_PATH, String.join(":", folders));
    cleaned.put(PRELOAD, String.join(":", preloaded));
    cleaned.remove(LIBRARY_PATH, "");
    cleaned.remove(PRELOAD, "");
    return cleaned;
  }

  private boolean isClientLibrary(Path file) throws IOException {
    if (!Files.isRegularFile(file) || !Files.isReadable(file)) {
      return false;
    }
    for (Path library : clientLibraries()) {
      if (Files.mismatch(file, library) < 0) {
        return true;
      }
    }
    return false;
  }

  private Path libraries() {
    return build().resolve("lib");
  }

  private Path build() {
    return root.resolve("build");
  }
}
