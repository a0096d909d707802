package dev.yonder.gateway.database;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DurabilityTest {
  private static final String FILE = "gateway.mv.db";

  @TempDir Path folder;

  @Test
  void everyCommitSurvivesAKillOnceTheFileReusesItsSpace() throws IOException {
    Random random = new Random(1);
    try (Database database = Database.inFolder(folder.resolve("live"))) {
      database.sql("SET RETENTION_TIME 0").update();
      database.sql("CREATE TABLE notes (number INT PRIMARY KEY, text VARCHAR)").update();
      for (int number = 1; number <= 60; number++) {
        database
            .sql("INSERT INTO notes VALUES (?, ?)")
            .params(number, "x".repeat(random.nextInt(9000)))
            .update();
        if (number % 4 == 0) {
          assertThat(notesAfterAKill(folder.resolve("killed-" + number))).isEqualTo(number);
        }
      }
    }
  }

  /** A copy of the open file is what SIGKILL would leave. */
  private int notesAfterAKill(Path copy) throws IOException {
    Files.copy(folder.resolve("live").resolve(FILE), Files.createDirectory(copy).resolve(FILE));
    try (Database database = Database.inFolder(copy)) {
      return database.sql("SELECT COUNT(*) FROM notes").query(Integer.class).single();
    }
  }
}
