package dev.yonder.cli.cluster;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.stream.Collectors.joining;

import dev.yonder.cli.common.CommandFailure;
import java.io.Closeable;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where a local cluster keeps its database, journal, logs and {@code env} file. One cluster at a
 * time.
 */
final class ClusterFolder implements Closeable {
  private final Path path;
  private final boolean temporary;
  private final FileChannel lock;

  private ClusterFolder(Path path, boolean temporary, FileChannel lock) {
    this.path = path;
    this.temporary = temporary;
    this.lock = lock;
  }

  /** Takes the chosen folder, or else a temporary one that is removed on closing. */
  static ClusterFolder open(@Nullable Path chosen) throws IOException {
    if (chosen != null && Files.exists(chosen) && !Files.isDirectory(chosen)) {
      throw new CommandFailure(chosen + " is not a folder; choose another --dir");
    }
    Path path =
        chosen == null
            ? Files.createTempDirectory("yonder-")
            : Files.createDirectories(chosen.toAbsolutePath());
    FileChannel lock = FileChannel.open(path.resolve("lock"), CREATE, WRITE);
    if (lock.tryLock() == null) {
      lock.close();
      throw new CommandFailure("another cluster is running in " + path + "; choose another --dir");
    }
    ClusterFolder folder = new ClusterFolder(path, chosen == null, lock);
    Files.deleteIfExists(folder.environmentFile());
    return folder;
  }

  Path resolve(String name) {
    return path.resolve(name);
  }

  Path environmentFile() {
    return resolve("env");
  }

  /** The file appears whole, and only its owner can read it. */
  void writeEnvironment(Map<String, String> variables) throws IOException {
    String script =
        new TreeMap<>(variables)
            .entrySet().stream()
                .map(variable -> "export " + variable.getKey() + "=" + variable.getValue() + "\n")
                .collect(joining());
    Path draft = Files.createTempFile(path, "env", ".draft");
    Files.writeString(draft, script);
    Files.move(draft, environmentFile(), ATOMIC_MOVE);
  }

  @Override
  public void close() throws IOException {
    try (lock) {
      Files.deleteIfExists(environmentFile());
      if (temporary) {
        try (Stream<Path> files = Files.walk(path)) {
          for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
            Files.delete(file);
          }
        }
      }
    }
  }
}
