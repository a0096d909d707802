package dev.yonder.protocol.journal;

import dev.yonder.protocol.journal.JournalException.Kind;
import io.grpc.Metadata;
import io.grpc.Status;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** What the journal service and its callers agree on beyond journal.proto. */
public final class JournalWire {
  public static final Metadata.Key<String> CLIENT =
      Metadata.Key.of("yonder-client", Metadata.ASCII_STRING_MARSHALLER);

  /** Room for a manifest and the keys of a terabyte of chunks. */
  public static final int MAX_MESSAGE_BYTES = 32 << 20;

  private JournalWire() {}

  /** The CRC-32C of the remaining bytes. The position is left as it was. */
  public static int checksum(ByteBuffer bytes) {
    CRC32C checksum = new CRC32C();
    checksum.update(bytes.duplicate());
    return (int) checksum.getValue();
  }

  public static Status statusOf(JournalException failure) {
    Status status =
        switch (failure.kind()) {
          case FENCED -> Status.FAILED_PRECONDITION;
          case FULL -> Status.RESOURCE_EXHAUSTED;
          case UNAVAILABLE -> Status.UNAVAILABLE;
          case INVALID -> Status.INVALID_ARGUMENT;
        };
    return status.withDescription(failure.getMessage());
  }

  static Kind kindOf(Status status) {
    return switch (status.getCode()) {
      case FAILED_PRECONDITION -> Kind.FENCED;
      case RESOURCE_EXHAUSTED -> Kind.FULL;
      case INVALID_ARGUMENT, UNAUTHENTICATED, UNIMPLEMENTED -> Kind.INVALID;
      default -> Kind.UNAVAILABLE;
    };
  }
}
