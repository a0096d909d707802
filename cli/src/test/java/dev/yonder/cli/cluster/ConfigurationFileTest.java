package dev.yonder.cli.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ConfigurationFileTest {
  @TempDir private Path folder;

  @Test
  void readsAFileAsAnEditorSavedIt() throws IOException {
    assertThat(read("\uFEFFid = one\r\n\r\n# a note\r\nlogging.level.root=info \r\n"))
        .containsExactly(Map.entry("id", "one"), Map.entry("logging.level.root", "info"));
  }

  @ParameterizedTest
  @CsvSource({
    "di=2, no setting 'di'",
    "id=2, set twice",
    "just words, name = value",
    "yonder.node.token=x, token-file"
  })
  void namesTheLineThatItRefuses(String line, String why) {
    assertThatThrownBy(() -> read("id=1\n" + line)).hasMessageContainingAll("line 2", why);
  }

  private Map<String, String> read(String text) throws IOException {
    return ConfigurationFile.read(
        Files.writeString(folder.resolve("node.conf"), text).toString(), Set.of("id"));
  }
}
