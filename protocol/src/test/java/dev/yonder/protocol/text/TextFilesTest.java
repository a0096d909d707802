package dev.yonder.protocol.text;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.IOException;
import java.nio.charset.Charset;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TextFilesTest {
  @TempDir private Path folder;

  @ParameterizedTest
  @ValueSource(strings = {"secret", "secret\n", "\uFEFFsecret\r\n", " secret \r\n\r\n"})
  void aTokenMayComeAsAnEditorSavedIt(String text) throws IOException {
    assertThat(TextFiles.token("TOKEN", "", write(text, UTF_8))).isEqualTo("secret");
    assertThat(TextFiles.token("TOKEN", text, "")).isEqualTo("secret");
  }

  @Test
  void aRefusalNamesTheSettingAndNotTheSecret() throws IOException {
    assertRefused("", write("secret\nsecret", UTF_8), "one token");
    assertRefused("", write("secret", UTF_16), "UTF-16");
    assertRefused("", folder.resolve("missing").toString(), "does not exist");
    assertRefused("secret", write("secret", UTF_8), "both");
  }

  private static void assertRefused(String value, String path, String why) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> TextFiles.token("TOKEN", value, path))
        .withMessageContainingAll("TOKEN_FILE", why)
        .withMessageNotContaining("secret");
  }

  private String write(String text, Charset charset) throws IOException {
    return Files.writeString(folder.resolve("token"), text, charset).toString();
  }
}
