package dev.yonder.protocol.journal;

import com.google.protobuf.CodedOutputStream;
import io.grpc.Drainable;
import io.grpc.KnownLength;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;

/** A parcel's bytes on the wire: its payload as field 1, then its other fields. Not thread-safe. */
final class ParcelStream extends InputStream implements KnownLength, Drainable {
  /** gRPC takes only arrays, so a direct payload passes through one that stays in the cache. */
  private static final int PIECE_BYTES = 32 << 10;

  private final ByteBuffer[] parts;

  ParcelStream(Parcel<?> parcel) {
    ByteBuffer payload = parcel.payload().slice();
    byte[] start = new byte[1 + CodedOutputStream.computeUInt32SizeNoTag(payload.remaining())];
    try {
      CodedOutputStream output = CodedOutputStream.newInstance(start);
      output.writeUInt32NoTag(Parcel.PAYLOAD_TAG);
      output.writeUInt32NoTag(payload.remaining());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    parts =
        new ByteBuffer[] {
          ByteBuffer.wrap(start), payload, ByteBuffer.wrap(parcel.fields().toByteArray())
        };
  }

  @Override
  public int available() {
    int count = 0;
    for (ByteBuffer part : parts) {
      count += part.remaining();
    }
    return count;
  }

  @Override
  public int read() {
    byte[] one = new byte[1];
    return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
  }

  @Override
  public int read(byte[] into, int offset, int length) {
    for (ByteBuffer part : parts) {
      if (part.hasRemaining()) {
        int count = Math.min(length, part.remaining());
        part.get(into, offset, count);
        return count;
      }
    }
    return -1;
  }

  @Override
  public int drainTo(OutputStream target) throws IOException {
    int total = available();
    byte[] piece = new byte[Math.min(total, PIECE_BYTES)];
    while (available() > 0) {
      target.write(piece, 0, read(piece, 0, piece.length));
    }
    return total;
  }
}
