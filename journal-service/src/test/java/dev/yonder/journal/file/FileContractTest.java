package dev.yonder.journal.file;

import dev.yonder.journal.JournalContract;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.io.TempDir;

class FileContractTest extends JournalContract {
  @TempDir private static Path folder;

  @Override
  protected List<String> newStore() {
    return List.of("data-dir=" + folder);
  }

  @Override
  protected void damageRecordAndChunk() throws IOException {
    for (String kind : List.of("records", "chunks")) {
      Path file = Disk.list(clientFolder().resolve(kind)).getFirst();
      byte[] bytes = Files.readAllBytes(file);
      bytes[bytes.length - 1] ^= 1;
      Files.write(file, bytes);
    }
  }

  @Override
  protected long bytesStoredForClient() throws IOException {
    return Disk.sizeOf(folder.resolve("scratch"))
        + (Files.exists(clientFolder()) ? Disk.sizeOf(clientFolder()) : 0);
  }

  private Path clientFolder() {
    return folder.resolve("clients").resolve(client);
  }
}
