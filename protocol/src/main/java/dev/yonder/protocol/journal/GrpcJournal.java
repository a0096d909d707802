package dev.yonder.protocol.journal;

import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import dev.yonder.protocol.journal.JournalException.Kind;
import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.v1.AppendRecordRequest;
import dev.yonder.protocol.v1.CommitCheckpointRequest;
import dev.yonder.protocol.v1.DropUncommittedChunksRequest;
import dev.yonder.protocol.v1.GetChunkRequest;
import dev.yonder.protocol.v1.JournalBytes;
import dev.yonder.protocol.v1.JournalContents;
import dev.yonder.protocol.v1.JournalsGrpc;
import dev.yonder.protocol.v1.OpenJournalRequest;
import dev.yonder.protocol.v1.PutChunkRequest;
import dev.yonder.protocol.v1.ReadRecordRequest;
import io.grpc.ClientInterceptor;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.stub.MetadataUtils;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.Stream;

/**
 * A journal kept by the journal service.
 *
 * <p>The class path needs protocol's own gRPC dependencies, and the transport {@code
 * io.grpc:grpc-netty}. Chunks, and records that are written, make no garbage of their size. A
 * record or manifest that is read arrives in a new heap buffer.
 */
public final class GrpcJournal implements Journal {
  private static final Duration DEADLINE = Duration.ofSeconds(20);

  /** A commit waits for gigabytes to reach the disk. */
  private static final Duration COMMIT_DEADLINE = Duration.ofMinutes(5);

  /** One thread at each end moves a connection's bytes, which limits its rate. */
  private static final int CHUNK_CONNECTIONS = 4;

  private final long epoch;

  /** Records have a connection of their own, so that they never queue behind a checkpoint. */
  private final JournalConnection records;

  private final List<JournalConnection> chunks;
  private final AtomicInteger turn = new AtomicInteger();

  private GrpcJournal(String target, List<ClientInterceptor> credentials, long epoch) {
    this.epoch = epoch;
    this.records = new JournalConnection(target, credentials);
    this.chunks =
        Stream.generate(() -> new JournalConnection(target, credentials))
            .limit(CHUNK_CONNECTIONS)
            .toList();
  }

  /**
   * Uses no network until the first call.
   *
   * @param target HOST:PORT
   * @param key from {@link JournalKeys}
   */
  public static Journal connect(String target, String key, String clientId, long epoch) {
    Metadata headers = new Metadata();
    headers.put(JournalWire.CLIENT, clientId);
    return new GrpcJournal(
        target,
        List.of(BearerTokens.presenting(key), MetadataUtils.newAttachHeadersInterceptor(headers)),
        epoch);
  }

  @Override
  public Contents open() throws JournalException {
    Parcel<JournalContents> answer =
        records.call(
            receiving(JournalsGrpc.getOpenMethod(), JournalContents.parser(), ByteBuffer::allocate),
            OpenJournalRequest.newBuilder().setEpoch(epoch).build(),
            DEADLINE);
    JournalContents contents = answer.fields();
    return new Contents(
        contents.getFirstIndex(),
        contents.getNextIndex(),
        contents.getHasCheckpoint()
            ? Optional.of(checked(answer.payload(), contents.getChecksum(), "the manifest"))
            : Optional.empty());
  }

  @Override
  public void append(long index, ByteBuffer record) throws JournalException {
    records.call(
        sending(JournalsGrpc.getAppendMethod(), AppendRecordRequest.parser()),
        parcel(
            AppendRecordRequest.newBuilder()
                .setChecksum(JournalWire.checksum(record))
                .setEpoch(epoch)
                .setIndex(index)
                .build(),
            record),
        DEADLINE);
  }

  @Override
  public ByteBuffer read(long index) throws JournalException {
    Parcel<JournalBytes> answer =
        records.call(
            receiving(JournalsGrpc.getReadMethod(), JournalBytes.parser(), ByteBuffer::allocate),
            ReadRecordRequest.newBuilder().setEpoch(epoch).setIndex(index).build(),
            DEADLINE);
    return checked(answer.payload(), answer.fields().getChecksum(), "record " + index);
  }

  @Override
  public void putChunk(String key, ByteBuffer bytes) throws JournalException {
    chunkConnection()
        .call(
            sending(JournalsGrpc.getPutChunkMethod(), PutChunkRequest.parser()),
            parcel(
                PutChunkRequest.newBuilder()
                    .setChecksum(JournalWire.checksum(bytes))
                    .setEpoch(epoch)
                    .setKey(key)
                    .build(),
                bytes),
            DEADLINE);
  }

  @Override
  public void getChunk(String key, ByteBuffer into) throws JournalException {
    IntFunction<ByteBuffer> room =
        length -> length == into.remaining() ? into.slice() : ByteBuffer.allocate(length);
    Parcel<JournalBytes> answer =
        chunkConnection()
            .call(
                receiving(JournalsGrpc.getGetChunkMethod(), JournalBytes.parser(), room),
                GetChunkRequest.newBuilder().setEpoch(epoch).setKey(key).build(),
                DEADLINE);
    if (answer.payload().remaining() != into.remaining()) {
      throw new JournalException(
          Kind.INVALID,
          "chunk %s has %d bytes, not %d"
              .formatted(key, answer.payload().remaining(), into.remaining()));
    }
    checked(answer.payload(), answer.fields().getChecksum(), "chunk " + key);
  }

  @Override
  public void commitCheckpoint(long firstIndex, ByteBuffer manifest, Set<String> keys)
      throws JournalException {
    chunkConnection()
        .call(
            sending(JournalsGrpc.getCommitCheckpointMethod(), CommitCheckpointRequest.parser()),
            parcel(
                CommitCheckpointRequest.newBuilder()
                    .setChecksum(JournalWire.checksum(manifest))
                    .setEpoch(epoch)
                    .setFirstIndex(firstIndex)
                    .addAllChunks(keys)
                    .build(),
                manifest),
            COMMIT_DEADLINE);
  }

  @Override
  public void dropUncommittedChunks() throws JournalException {
    chunkConnection()
        .call(
            JournalsGrpc.getDropUncommittedChunksMethod(),
            DropUncommittedChunksRequest.newBuilder().setEpoch(epoch).build(),
            COMMIT_DEADLINE);
  }

  @Override
  public void close() {
    records.close();
    chunks.forEach(JournalConnection::close);
  }

  private JournalConnection chunkConnection() {
    return chunks.get(Math.floorMod(turn.getAndIncrement(), chunks.size()));
  }

  private static <Q extends MessageLite> Parcel<Q> parcel(Q fields, ByteBuffer bytes)
      throws JournalException {
    if (bytes.remaining() > MAX_BYTES) {
      throw new JournalException(
          Kind.INVALID,
          "a journal takes %d bytes at once, not %d".formatted(MAX_BYTES, bytes.remaining()));
    }
    return new Parcel<>(fields, bytes);
  }

  private static ByteBuffer checked(ByteBuffer bytes, int checksum, String what)
      throws JournalException {
    if (JournalWire.checksum(bytes) != checksum) {
      throw new JournalException(Kind.UNAVAILABLE, what + " was damaged on its way here");
    }
    return bytes;
  }

  private static <Q extends MessageLite, A> MethodDescriptor<Parcel<Q>, A> sending(
      MethodDescriptor<Q, A> method, Parser<Q> parser) {
    return method.toBuilder(
            Parcel.marshaller(parser, ByteBuffer::allocate), method.getResponseMarshaller())
        .build();
  }

  private static <Q, A extends MessageLite> MethodDescriptor<Q, Parcel<A>> receiving(
      MethodDescriptor<Q, A> method, Parser<A> parser, IntFunction<ByteBuffer> room) {
    return method.toBuilder(method.getRequestMarshaller(), Parcel.marshaller(parser, room)).build();
  }
}
