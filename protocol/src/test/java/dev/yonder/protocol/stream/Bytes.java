package dev.yonder.protocol.stream;

import dev.yonder.protocol.transport.Native;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Frames' bytes, for tests. */
final class Bytes {
  private Bytes() {}

  static ByteBuffer littleEndian(int size) {
    return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
  }

  static byte[] frame(int call, int flags, long sequence, byte[] body) {
    int length = CallFrame.HEADER_BYTES + body.length;
    return littleEndian(length)
        .putInt(length)
        .putShort((short) call)
        .putShort((short) flags)
        .putLong(sequence)
        .put(body)
        .array();
  }

  static byte[] at(long address, int length) {
    byte[] bytes = new byte[length];
    for (int index = 0; index < length; index++) {
      bytes[index] = Native.getByte(address + index);
    }
    return bytes;
  }
}
