package dev.yonder.protocol.journal;

import com.google.protobuf.CodedInputStream;
import com.google.protobuf.MessageLite;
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
 * A message and its payload, which goes between the transport and a buffer of the user's choice.
 * Protobuf's own code would make garbage of the payload's size, in each direction.
 *
 * @param fields the message without its payload
 */
public record Parcel<M extends MessageLite>(M fields, ByteBuffer payload) {
  /** Field 1, with a length. */
  static final int PAYLOAD_TAG = 0x0a;

  /**
   * Sends and receives parcels.
   *
   * @param room gives a buffer with that many bytes remaining; it is not asked for an empty payload
   */
  public static <M extends MessageLite> Marshaller<Parcel<M>> marshaller(
      Parser<M> parser, IntFunction<ByteBuffer> room) {
    return new Marshaller<>() {
      @Override
      public InputStream stream(Parcel<M> parcel) {
        return new ParcelStream(parcel);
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

  private static <M extends MessageLite> Parcel<M> read(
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
    // Asked once, since the answer takes a look at every piece.
    HasByteBuffer pieces =
        message instanceof HasByteBuffer buffers && buffers.byteBufferSupported() ? buffers : null;
    while (target.hasRemaining()) {
      ByteBuffer piece = pieces == null ? null : pieces.getByteBuffer();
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
