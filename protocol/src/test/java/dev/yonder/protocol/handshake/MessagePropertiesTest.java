package dev.yonder.protocol.handshake;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.Map;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;

class MessagePropertiesTest {
  @Property(seed = "1", tries = 300)
  void readsBackWhatWasWrittenAndNoMore(
      @ForAll("messages") Message message,
      @ForAll byte[] following,
      @ForAll @IntRange(min = 1, max = 64) int bytesForEachRead)
      throws IOException {
    InputStream all =
        new SequenceInputStream(
            new ByteArrayInputStream(message.encode()), new ByteArrayInputStream(following));
    InputStream inPieces =
        BlockInput.stream(
            (bytes, offset, length) -> all.read(bytes, offset, Math.min(length, bytesForEachRead)));

    assertThat(Message.read(inPieces)).isEqualTo(message);
    assertThat(all.readAllBytes()).isEqualTo(following);
  }

  @Property(seed = "2", tries = 2000)
  void damagedBytesGiveAMessageOrANamedError(
      @ForAll("messages") Message message,
      @ForAll @IntRange(max = 400) int position,
      @ForAll byte replacement)
      throws IOException {
    byte[] bytes = message.encode();
    bytes[position % bytes.length] = replacement;
    try {
      Message read = Message.read(new ByteArrayInputStream(bytes));
      assertThat(Message.read(new ByteArrayInputStream(read.encode()))).isEqualTo(read);
    } catch (MalformedMessageException | EOFException e) {
      assertThat(e.getMessage()).isNotBlank().doesNotContain("\n");
    }
  }

  @Provide
  Arbitrary<Message> messages() {
    Arbitrary<String> keys =
        Arbitraries.strings().alpha().withChars(".-").ofMinLength(1).ofMaxLength(8);
    Arbitrary<String> values =
        Arbitraries.strings().withCharRange('\1', '~').withChars("=é漢").ofMaxLength(30);
    return Arbitraries.maps(keys, values).ofMaxSize(8).map(MessagePropertiesTest::message);
  }

  private static Message message(Map<String, String> entries) {
    Message message = Message.of("test");
    for (var entry : entries.entrySet()) {
      message = message.with(entry.getKey(), entry.getValue());
    }
    return message;
  }
}
