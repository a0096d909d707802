package dev.yonder.protocol.journal;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.Parser;
import io.grpc.HasByteBuffer;
import io.grpc.MethodDescriptor.Marshaller;
import io.grpc.Status;
import java.io.ByteArrayInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.nio.ByteBuffer;
import java.util.function.IntFunction;

/**
 * A received message whose payload was copied once, from the transport to a buffer of the
 * receiver's choice. Protobuf's own parser would make megabytes of garbage for each.
 *
 * @param fields the message without its payload
 */
public record Parcel<M>(M fields, ByteBuffer payload) {
  /** Field 1, with a length. */
  private static final int PAYLOAD_TAG = 0x0a;

  /**
   * Receives parcels, and cannot send them.
   *
   * @param room gives a buffer with that many bytes remaining; it is not asked for an empty payload
   */
  public static <M> Marshaller<Parcel<M>> receiver(Parser<M> parser, IntFunction<ByteBuffer> room) {
    return new Marshaller<>() {
      @Override
      public InputStream stream(Parcel<M> parcel) {
        throw new UnsupportedOperationException("a parcel is sent as a plain message");
      }

      @Override
      public Parcel<M> parse(InputStream message) {
        try {
          return read(message, parser, room);
        } catch (IOException e) {
          throw Status.INTERNAL
              .withDescription("malformed message: " + e.getMessage())
              .asRuntimeException();
        }
      }
    };
  }

  private static <M> Parcel<M> read(
      InputStream message, Parser<M> parser, IntFunction<ByteBuffer> room) throws IOException {
    int tag = message.read();
    if (tag != PAYLOAD_TAG) {
      InputStream start = new ByteArrayInputStream(tag < 0 ? new byte[0] : new byte[] {(byte) tag});
      return new Parcel<>(
          parser.parseFrom(new SequenceInputStream(start, message)), ByteBuffer.allocate(0));
    }
    int length = CodedInputStream.readRawVarint32(message.read(), message);
    if (length < 0 || length > Journal.MAX_BYTES) {
      throw new IOException("a payload of " + length + " bytes is over " + Journal.MAX_BYTES);
    }
    ByteBuffer payload = length == 0 ? ByteBuffer.allocate(0) : room.apply(length);
    fill(payload.duplicate(), message);
    return new Parcel<>(parser.parseFrom(message.readAllBytes()), payload);
  }

  private static void fill(ByteBuffer target, InputStream message) throws IOException {
    while (target.hasRemaining()) {
      ByteBuffer piece =
          message instanceof HasByteBuffer buffers && buffers.byteBufferSupported()
              ? buffers.getByteBuffer()
              : null;
      if (piece != null && piece.hasRemaining()) {
        int count = Math.min(piece.remaining(), target.remaining());
        target.put(piece.slice(piece.position(), count));
        message.skipNBytes(count);
      } else {
        byte[] bytes = message.readNBytes(Math.min(target.remaining(), 8192));
        if (bytes.length == 0) {
          throw new EOFException("the payload lacks " + target.remaining() + " bytes");
        }
        target.put(bytes);
      }
    }
  }
}
