package dev.yonder.journal.store;

import dev.yonder.protocol.journal.JournalWire;
import java.nio.ByteBuffer;

/** Bytes and their CRC-32C. The bytes are lent for the call that they are passed to. */
public record Blob(ByteBuffer bytes, int checksum) {
  public static Blob of(ByteBuffer bytes) {
    return new Blob(bytes, JournalWire.checksum(bytes));
  }

  /** A view with a position of its own. */
  @Override
  public ByteBuffer bytes() {
    return bytes.slice();
  }

  public int length() {
    return bytes.remaining();
  }

  public boolean isIntact() {
    return JournalWire.checksum(bytes) == checksum;
  }
}
