package dev.yonder.protocol.handshake;

import static dev.yonder.protocol.handshake.PeerText.quote;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * One handshake message: text values by key, one of which is its {@code type}. Immutable.
 *
 * <pre>
 * 0        4                     8
 * +--------+---------------------+----------------+----------------+--
 * | "YNDR" | body length, u32 LE | key=value NUL  | key=value NUL  | ...
 * +--------+---------------------+----------------+----------------+--
 * </pre>
 */
public final class Message {
  public static final int MAX_BODY_BYTES = 65536;

  private static final int HEADER_BYTES = 8;
  private static final int MAGIC = 'Y' | 'N' << 8 | 'D' << 16 | 'R' << 24;
  private static final String TYPE = "type";

  private final Map<String, String> entries;

  private Message(Map<String, String> entries) {
    this.entries = Collections.unmodifiableMap(entries);
  }

  public static Message of(String type) {
    return new Message(Map.of()).with(TYPE, type);
  }

  /** A copy in which {@code key} has this value. */
  public Message with(String key, String value) {
    if (key.isEmpty() || key.indexOf('=') >= 0 || key.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("the key " + quote(key) + " is empty or has '=' or NUL");
    }
    if (value.indexOf('\0') >= 0) {
      throw new IllegalArgumentException("the value of " + quote(key) + " has a NUL");
    }
    Map<String, String> copy = new LinkedHashMap<>(entries);
    copy.put(key, value);
    return new Message(copy);
  }

  public Message with(String key, long value) {
    return with(key, Long.toString(value));
  }

  public String type() {
    return text(TYPE);
  }

  /** Every entry, the type included, in the order of the bytes. */
  public Map<String, String> entries() {
    return entries;
  }

  public Optional<String> find(String key) {
    return Optional.ofNullable(entries.get(key));
  }

  /** The value of a required key; throws {@link MalformedMessageException} without one. */
  public String text(String key) {
    String value = entries.get(key);
    if (value == null) {
      throw new MalformedMessageException("the message has no " + quote(key));
    }
    return value;
  }

  /** The value of a required decimal key; throws {@link MalformedMessageException} without one. */
  public long number(String key) {
    String value = text(key);
    try {
      return Long.parseLong(value);
    } catch (NumberFormatException e) {
      throw new MalformedMessageException(quote(key) + " must be a number, not " + quote(value));
    }
  }

  public byte[] encode() {
    StringBuilder text = new StringBuilder();
    entries.forEach((key, value) -> text.append(key).append('=').append(value).append('\0'));
    byte[] body = text.toString().getBytes(UTF_8);
    checkLength(body.length);
    return ByteBuffer.allocate(HEADER_BYTES + body.length)
        .order(LITTLE_ENDIAN)
        .putInt(MAGIC)
        .putInt(body.length)
        .put(body)
        .array();
  }

  /**
   * Reads one message, and not a byte beyond it.
   *
   * @throws EOFException if the stream ends first
   * @throws MalformedMessageException if the bytes are not a message
   */
  public static Message read(InputStream input) throws IOException {
    ByteBuffer header = ByteBuffer.wrap(readFully(input, HEADER_BYTES)).order(LITTLE_ENDIAN);
    if (header.getInt() != MAGIC) {
      throw new MalformedMessageException("not a Yonder message: it does not begin with YNDR");
    }
    long length = Integer.toUnsignedLong(header.getInt());
    checkLength(length);
    // Program and host names are arbitrary bytes on Linux, so bad UTF-8 is replaced, not refused.
    return parse(new String(readFully(input, (int) length), UTF_8));
  }

  private static Message parse(String body) {
    Map<String, String> entries = new LinkedHashMap<>();
    int start = 0;
    while (start < body.length()) {
      int end = body.indexOf('\0', start);
      if (end < 0) {
        throw new MalformedMessageException("the message's last entry does not end with NUL");
      }
      int separator = body.indexOf('=', start, end);
      if (separator <= start) {
        throw new MalformedMessageException("entry " + entries.size() + " is not key=value");
      }
      String key = body.substring(start, separator);
      if (entries.put(key, body.substring(separator + 1, end)) != null) {
        throw new MalformedMessageException("the message has " + quote(key) + " twice");
      }
      start = end + 1;
    }
    if (!entries.containsKey(TYPE)) {
      throw new MalformedMessageException("the message has no 'type'");
    }
    return new Message(entries);
  }

  private static void checkLength(long length) {
    if (length > MAX_BODY_BYTES) {
      throw new MalformedMessageException(
          "the message has " + length + " bytes, and the limit is " + MAX_BODY_BYTES);
    }
  }

  private static byte[] readFully(InputStream input, int length) throws IOException {
    byte[] bytes = input.readNBytes(length);
    if (bytes.length < length) {
      throw new EOFException("the connection ended before a whole message came");
    }
    return bytes;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Message message && entries.equals(message.entries);
  }

  @Override
  public int hashCode() {
    return entries.hashCode();
  }

  /** Names the keys only, since values include tokens and tickets. */
  @Override
  public String toString() {
    return "Message " + quote(type()) + " " + entries.keySet();
  }
}
