package dev.yonder.worker.journal;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/**
 * A checkpoint's root: a version, where the stream was cut, and the size and the chunks' keys of
 * the script which restores it, with commas between them.
 */
public record Manifest(Cursor cut, long scriptBytes, List<String> script) {
  private static final long VERSION = 1;

  public Manifest {
    script = List.copyOf(script);
  }

  static Manifest read(ByteBuffer bytes) {
    ByteBuffer buffer = bytes.slice().order(ByteOrder.LITTLE_ENDIAN);
    long version = buffer.getLong();
    if (version != VERSION) {
      throw new UnrecoverableException(
          "the checkpoint has format " + version + ", and this worker reads " + VERSION);
    }
    Cursor cut = Cursor.read(buffer);
    return new Manifest(
        cut, buffer.getLong(), List.of(US_ASCII.decode(buffer).toString().split(",", -1)));
  }

  public ByteBuffer encode() {
    byte[] keys = String.join(",", script).getBytes(US_ASCII);
    ByteBuffer buffer = ByteBuffer.allocate(2 * Long.BYTES + Cursor.BYTES + keys.length);
    cut.write(buffer.order(ByteOrder.LITTLE_ENDIAN).putLong(VERSION));
    return buffer.putLong(scriptBytes).put(keys).flip();
  }
}
