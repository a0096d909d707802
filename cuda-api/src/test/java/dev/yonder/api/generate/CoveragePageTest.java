package dev.yonder.api.generate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.api.table.CallTable;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class CoveragePageTest {
  @Test
  void theCommittedPageIsCurrent() throws IOException {
    assertThat(Files.readString(Path.of("../docs/coverage.md")))
        .withFailMessage(
            "docs/coverage.md is out of date. In the repository's root, run:%n"
                + "  ./mvnw -q -pl cuda-api compile && \"$(scripts/find-jdk)/bin/java\""
                + " -cp cuda-api/target/classes %s coverage docs",
            Generator.class.getName())
        .isEqualTo(CoveragePage.generate(CallTable.driver(), CallTable.nvml()));
  }
}
