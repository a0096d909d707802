package dev.yonder.protocol.service;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Map;
import java.util.Properties;

/** The Java properties by which a service tells whoever started it that it can serve, and where. */
public final class ReadyFile {
  private ReadyFile() {}

  /** Writes the file so that a reader sees all of it or none. */
  public static void write(Path file, Map<String, ?> values) throws IOException {
    Properties properties = new Properties();
    values.forEach((key, value) -> properties.setProperty(key, String.valueOf(value)));
    Path target = file.toAbsolutePath();
    Files.createDirectories(requireNonNull(target.getParent()));
    Path draft = target.resolveSibling(target.getFileName() + ".tmp");
    try (OutputStream output = Files.newOutputStream(draft)) {
      properties.store(output, null);
    }
    Files.move(draft, target, StandardCopyOption.ATOMIC_MOVE);
  }
}
