package dev.yonder.protocol.handshake;

import java.io.IOException;
import java.io.InputStream;

/** An unbuffered source of bytes, from which {@link Message#read} can take one message. */
@FunctionalInterface
public interface BlockInput {
  /** As {@link InputStream#read(byte[], int, int)}. */
  int read(byte[] bytes, int offset, int length) throws IOException;

  static InputStream stream(BlockInput input) {
    return new InputStream() {
      @Override
      public int read() throws IOException {
        byte[] one = new byte[1];
        return input.read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
      }

      @Override
      public int read(byte[] bytes, int offset, int length) throws IOException {
        return length == 0 ? 0 : input.read(bytes, offset, length);
      }
    };
  }
}
