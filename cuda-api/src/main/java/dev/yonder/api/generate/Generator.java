package dev.yonder.api.generate;

import dev.yonder.api.table.CallTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/** The build's entry: {@code Generator client|worker|coverage DIRECTORY}. */
public final class Generator {
  private Generator() {}

  public static void main(String[] arguments) throws IOException {
    if (arguments.length != 2) {
      throw new IllegalArgumentException("usage: Generator client|worker|coverage DIRECTORY");
    }
    CallTable driver = CallTable.driver();
    Map<String, String> files =
        switch (arguments[0]) {
          case "client" -> ClientSources.generate(driver, CallTable.nvml());
          case "worker" -> WorkerSources.generate(driver);
          case "coverage" -> Map.of("coverage.md", CoveragePage.generate(driver, CallTable.nvml()));
          default -> throw new IllegalArgumentException("unknown target " + arguments[0]);
        };
    for (Map.Entry<String, String> file : files.entrySet()) {
      writeIfChanged(Path.of(arguments[1], file.getKey()), file.getValue());
    }
  }

  /** An unchanged file keeps its time, so that incremental builds stay incremental. */
  private static void writeIfChanged(Path path, String text) throws IOException {
    if (!Files.exists(path) || !Files.readString(path).equals(text)) {
      Files.createDirectories(path.getParent());
      Files.writeString(path, text);
    }
  }
}
