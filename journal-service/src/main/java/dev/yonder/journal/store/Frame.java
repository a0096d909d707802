package dev.yonder.journal.store;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.JournalWire;
import java.nio.ByteBuffer;
import java.util.Optional;

/**
 * The header before everything that is stored. Little-endian; checksums are CRC-32C.
 *
 * <pre>
 * 0       4         6      8        16       20                 24                  28
 * | YJNL  | version | type | number | length | payload checksum | checksum of 0..24 | payload
 * </pre>
 */
public record Frame(int type, long number, int length, int checksum) {
  public static final int HEADER_BYTES = 28;

  /** The number is the record's index. */
  public static final int RECORD = 1;

  /** The number is {@link #numberOf} the chunk's key. */
  public static final int CHUNK = 2;

  /** The number is the first index after the checkpoint. */
  public static final int MANIFEST = 3;

  /** The names of a checkpoint's chunks, one a line. The number is the manifest's. */
  public static final int CHUNK_LIST = 4;

  /** A store's own state of one journal. The number is the epoch. */
  public static final int HEAD = 5;

  private static final int MAGIC = 0x4c4e4a59;
  private static final short VERSION = 1;
  private static final int CHECKED_BYTES = 24;

  /** Ties a chunk to its key, so that one stored under another name is seen to be wrong. */
  public static long numberOf(String key) {
    return Integer.toUnsignedLong(JournalWire.checksum(UTF_8.encode(key)));
  }

  /** The header and the payload. */
  public static ByteBuffer[] around(int type, long number, Blob payload) {
    ByteBuffer header = ByteBuffer.allocate(HEADER_BYTES).order(LITTLE_ENDIAN);
    header.putInt(MAGIC).putShort(VERSION).putShort((short) type).putLong(number);
    header.putInt(payload.length()).putInt(payload.checksum());
    header.putInt(JournalWire.checksum(header.slice(0, CHECKED_BYTES)));
    return new ByteBuffer[] {header.flip(), payload.bytes()};
  }

  /** The header at that offset, or empty if there is no whole and sound one. */
  public static Optional<Frame> at(ByteBuffer bytes, int offset) throws JournalException {
    if (bytes.limit() - offset < HEADER_BYTES || bytes.get(offset) != (byte) MAGIC) {
      return Optional.empty();
    }
    ByteBuffer header = bytes.slice(offset, HEADER_BYTES).order(LITTLE_ENDIAN);
    if (header.getInt(0) != MAGIC
        || header.getInt(CHECKED_BYTES) != JournalWire.checksum(header.slice(0, CHECKED_BYTES))
        || header.getInt(16) < 0) {
      return Optional.empty();
    }
    if (header.getShort(4) != VERSION) {
      throw Refusals.invalid(
          "the journal is stored in format %d, and this service reads only format %d"
              .formatted(header.getShort(4), VERSION));
    }
    return Optional.of(
        new Frame(header.getShort(6), header.getLong(8), header.getInt(16), header.getInt(20)));
  }

  /** Checks the frame at the buffer's position, and moves past it. */
  public static Blob take(ByteBuffer bytes, int type, long number, String what)
      throws JournalException {
    Frame frame = peek(bytes, what);
    int start = bytes.position() + HEADER_BYTES;
    if (frame.type != type || frame.number != number || frame.length > bytes.limit() - start) {
      throw Refusals.damaged(what);
    }
    Blob payload = new Blob(bytes.slice(start, frame.length), frame.checksum);
    if (!payload.isIntact()) {
      throw Refusals.damaged(what);
    }
    bytes.position(start + frame.length);
    return payload;
  }

  /** The header at the buffer's position. */
  public static Frame peek(ByteBuffer bytes, String what) throws JournalException {
    return at(bytes, bytes.position()).orElseThrow(() -> Refusals.damaged(what));
  }

  public static long sizeOf(Blob payload) {
    return HEADER_BYTES + (long) payload.length();
  }

  public long size() {
    return HEADER_BYTES + (long) length;
  }
}
