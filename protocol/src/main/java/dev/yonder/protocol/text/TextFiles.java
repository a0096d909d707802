package dev.yonder.protocol.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.protocol.service.BearerTokens;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.List;

/**
 * Small files that people edit: UTF-8, with or without a byte order mark, and with any line
 * endings. These throw {@link IllegalArgumentException} with a message that names the setting, and
 * never repeats what the file holds.
 */
public final class TextFiles {
  private static final int MOST_BYTES = 65536;
  private static final String BYTE_ORDER_MARK = "\uFEFF";

  private TextFiles() {}

  public static List<String> lines(String setting, String path) {
    byte[] bytes;
    try (InputStream input = Files.newInputStream(Path.of(path))) {
      bytes = input.readNBytes(MOST_BYTES + 1);
    } catch (NoSuchFileException _) {
      throw unfit(setting, path, "does not exist");
    } catch (IOException e) {
      throw unfit(setting, path, "cannot be read: " + e);
    }
    if (bytes.length > MOST_BYTES) {
      throw unfit(setting, path, "is over " + MOST_BYTES + " bytes");
    }
    try {
      return withoutMark(UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString())
          .lines()
          .toList();
    } catch (CharacterCodingException _) {
      throw unfit(setting, path, "is not UTF-8; if it is UTF-16, save it as UTF-8");
    }
  }

  /** The value of the variable, or what the file holds that the variable with _FILE names. */
  public static String token(String variable, String value, String path) {
    if (path.isBlank()) {
      return withoutMark(value).strip();
    }
    String setting = variable + "_FILE";
    if (!value.isBlank()) {
      throw new IllegalArgumentException(
          "both " + variable + " and " + setting + " are set; unset one");
    }
    String token = String.join("\n", lines(setting, path.strip())).strip();
    if (!BearerTokens.isWellFormed(token)) {
      throw unfit(setting, path, "must hold one token and nothing else");
    }
    return token;
  }

  private static String withoutMark(String text) {
    return text.startsWith(BYTE_ORDER_MARK) ? text.substring(1) : text;
  }

  private static IllegalArgumentException unfit(String setting, String path, String problem) {
    return new IllegalArgumentException("%s is '%s', which %s".formatted(setting, path, problem));
  }
}
