package dev.yonder.protocol.handshake;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class MessageTest {
  @Test
  void encodesTheDocumentedBytes() {
    assertThat(Message.of("a").with("n", 12).encode())
        .isEqualTo("YNDR\14\0\0\0type=a\0n=12\0".getBytes(UTF_8));
  }

  @Test
  void refusesAnOversizedBodyBeforeReadingIt() {
    var input = new ByteArrayInputStream(framed(-1, "type=a\0"));
    assertThatThrownBy(() -> Message.read(input))
        .isInstanceOf(MalformedMessageException.class)
        .hasMessageContaining("4294967295 bytes");
    assertThat(input.available()).isEqualTo(7);
  }

  @Test
  void takesABodyOfExactlyTheLimit() throws IOException {
    String filler = "x".repeat(Message.MAX_BODY_BYTES - "type=\0".length());
    assertThat(read(Message.of(filler).encode()).type()).isEqualTo(filler);
    assertThatThrownBy(Message.of(filler + "x")::encode)
        .isInstanceOf(MalformedMessageException.class);
  }

  @ParameterizedTest
  @CsvSource({
    "type=a, does not end with NUL",
    "type=a|junk|, not key=value",
    "=a|, not key=value",
    "type=a|type=b|, twice",
    "key=a|, has no 'type'",
  })
  void namesWhatIsWrongWithABody(String entries, String complaint) {
    String body = entries.replace('|', '\0');
    assertThatThrownBy(() -> read(framed(body.length(), body)))
        .isInstanceOf(MalformedMessageException.class)
        .hasMessageContaining(complaint);
  }

  @Test
  void refusesAnotherProtocol() {
    assertThatThrownBy(() -> read("GET / HTTP/1.1\r\n".getBytes(UTF_8)))
        .hasMessageContaining("not a Yonder message");
  }

  @Test
  void tellsAShortStreamFromAMalformedOne() {
    assertThatThrownBy(() -> read(framed(20, "type=a\0"))).isInstanceOf(EOFException.class);
  }

  @Test
  void namesAKeyThatIsMissingOrNotANumber() {
    Message message = Message.of("a").with("lane", "one\ntwo");
    assertThatThrownBy(() -> message.text("ticket")).hasMessageContaining("'ticket'");
    assertThatThrownBy(() -> message.number("lane"))
        .hasMessage("'lane' must be a number, not 'one two'");
  }

  @Test
  void aValueCannotAddAnEntry() {
    assertThatThrownBy(() -> Message.of("a").with("host", "x\0token=y"))
        .isInstanceOf(IllegalArgumentException.class);
  }

  @Test
  void keepsSecretsOutOfItsText() {
    assertThat(Message.of("hello").with("token", "hunter2").toString()).doesNotContain("hunter2");
  }

  static byte[] framed(int length, String body) {
    byte[] bytes = body.getBytes(UTF_8);
    ByteBuffer frame = ByteBuffer.allocate(8 + bytes.length).order(LITTLE_ENDIAN);
    return frame.put("YNDR".getBytes(UTF_8)).putInt(length).put(bytes).array();
  }

  private static Message read(byte[] bytes) throws IOException {
    return Message.read(new ByteArrayInputStream(bytes));
  }
}
