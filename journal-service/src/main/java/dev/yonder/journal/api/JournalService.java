package dev.yonder.journal.api;

import static com.google.protobuf.UnsafeByteOperations.unsafeWrap;
import static io.grpc.stub.ServerCalls.asyncUnaryCall;

import com.google.protobuf.MessageLite;
import com.google.protobuf.Parser;
import dev.yonder.journal.store.Blob;
import dev.yonder.journal.store.JournalStore;
import dev.yonder.journal.store.JournalStore.Checkpoint;
import dev.yonder.journal.store.Names;
import dev.yonder.journal.store.Refusals;
import dev.yonder.journal.store.Writer;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.Parcel;
import dev.yonder.protocol.v1.AppendRecordRequest;
import dev.yonder.protocol.v1.CommitCheckpointRequest;
import dev.yonder.protocol.v1.DropUncommittedChunksRequest;
import dev.yonder.protocol.v1.GetChunkRequest;
import dev.yonder.protocol.v1.JournalBytes;
import dev.yonder.protocol.v1.JournalContents;
import dev.yonder.protocol.v1.JournalDone;
import dev.yonder.protocol.v1.JournalsGrpc;
import dev.yonder.protocol.v1.OpenJournalRequest;
import dev.yonder.protocol.v1.PutChunkRequest;
import dev.yonder.protocol.v1.ReadRecordRequest;
import io.grpc.BindableService;
import io.grpc.MethodDescriptor;
import io.grpc.ServerInterceptors;
import io.grpc.ServerMethodDefinition;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.StreamObserver;
import io.micrometer.core.instrument.Counter;
import io.micrometer.core.instrument.MeterRegistry;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Set;

/** Workers' calls. They are bound by hand so that payloads land in reused buffers. */
public final class JournalService implements BindableService {
  private interface Write<Q> {
    void store(Q request, ByteBuffer payload) throws JournalException, IOException;
  }

  private interface Read<Q> {
    Blob load(Q request, ByteBuffer room) throws JournalException, IOException;
  }

  private final JournalStore store;
  private final String nodeToken;
  private final Answers answers;
  private final Counter writtenBytes;
  private final Counter readBytes;
  private final Buffers buffers = new Buffers();

  public JournalService(JournalStore store, String nodeToken, MeterRegistry meters) {
    this.store = store;
    this.nodeToken = nodeToken;
    this.answers = new Answers(meters);
    this.writtenBytes = meters.counter("yonder.journal.written.bytes");
    this.readBytes = meters.counter("yonder.journal.read.bytes");
  }

  @Override
  public ServerServiceDefinition bindService() {
    return ServerInterceptors.intercept(
        ServerServiceDefinition.builder(JournalsGrpc.SERVICE_NAME)
            .addMethod(JournalsGrpc.getOpenMethod(), asyncUnaryCall(this::open))
            .addMethod(
                JournalsGrpc.getDropUncommittedChunksMethod(), asyncUnaryCall(this::dropChunks))
            .addMethod(reading("read", JournalsGrpc.getReadMethod(), this::read))
            .addMethod(reading("get-chunk", JournalsGrpc.getGetChunkMethod(), this::getChunk))
            .addMethod(
                writing(
                    "append",
                    JournalsGrpc.getAppendMethod(),
                    AppendRecordRequest.parser(),
                    this::append))
            .addMethod(
                writing(
                    "put-chunk",
                    JournalsGrpc.getPutChunkMethod(),
                    PutChunkRequest.parser(),
                    this::putChunk))
            .addMethod(
                writing(
                    "commit",
                    JournalsGrpc.getCommitCheckpointMethod(),
                    CommitCheckpointRequest.parser(),
                    this::commit))
            .build(),
        new ClientAuthentication(nodeToken));
  }

  private void open(OpenJournalRequest request, StreamObserver<JournalContents> caller) {
    answers.give(
        "open",
        caller,
        () -> {
          JournalStore.Contents contents = store.open(writer(request.getEpoch()));
          JournalContents.Builder answer =
              JournalContents.newBuilder()
                  .setFirstIndex(contents.firstIndex())
                  .setNextIndex(contents.nextIndex());
          contents
              .manifest()
              .ifPresent(
                  manifest ->
                      answer
                          .setHasCheckpoint(true)
                          .setPayload(unsafeWrap(manifest.bytes()))
                          .setChecksum(manifest.checksum()));
          return answer.build();
        });
  }

  private void append(AppendRecordRequest request, ByteBuffer payload)
      throws JournalException, IOException {
    if (request.getIndex() < 0) {
      throw Refusals.invalid("a record's index is 0 or more, not " + request.getIndex());
    }
    store.append(
        writer(request.getEpoch()), request.getIndex(), checked(payload, request.getChecksum()));
  }

  private Blob read(ReadRecordRequest request, ByteBuffer room)
      throws JournalException, IOException {
    return store.read(writer(request.getEpoch()), request.getIndex(), room);
  }

  private void putChunk(PutChunkRequest request, ByteBuffer payload)
      throws JournalException, IOException {
    store.putChunk(
        writer(request.getEpoch()),
        Names.chunk(request.getKey()),
        checked(payload, request.getChecksum()));
  }

  private Blob getChunk(GetChunkRequest request, ByteBuffer room)
      throws JournalException, IOException {
    return store.getChunk(writer(request.getEpoch()), Names.chunk(request.getKey()), room);
  }

  private void commit(CommitCheckpointRequest request, ByteBuffer payload)
      throws JournalException, IOException {
    for (String key : request.getChunksList()) {
      Names.chunk(key);
    }
    store.commit(
        writer(request.getEpoch()),
        new Checkpoint(
            request.getFirstIndex(),
            checked(payload, request.getChecksum()),
            Set.copyOf(request.getChunksList())));
  }

  private void dropChunks(
      DropUncommittedChunksRequest request, StreamObserver<JournalDone> caller) {
    answers.give(
        "drop-chunks",
        caller,
        () -> {
          store.dropUncommittedChunks(writer(request.getEpoch()));
          return JournalDone.getDefaultInstance();
        });
  }

  private <Q extends MessageLite> ServerMethodDefinition<Parcel<Q>, JournalDone> writing(
      String call, MethodDescriptor<Q, JournalDone> method, Parser<Q> parser, Write<Q> write) {
    return ServerMethodDefinition.create(
        method.toBuilder(Parcel.marshaller(parser, buffers::take), method.getResponseMarshaller())
            .build(),
        asyncUnaryCall(
            (Parcel<Q> parcel, StreamObserver<JournalDone> caller) ->
                answers.give(
                    call,
                    caller,
                    () -> {
                      try {
                        write.store(parcel.fields(), parcel.payload());
                        writtenBytes.increment(parcel.payload().remaining());
                        return JournalDone.getDefaultInstance();
                      } finally {
                        buffers.giveBack(parcel.payload());
                      }
                    })));
  }

  private <Q> ServerMethodDefinition<Q, Parcel<JournalBytes>> reading(
      String call, MethodDescriptor<Q, JournalBytes> method, Read<Q> read) {
    return ServerMethodDefinition.create(
        method.toBuilder(
                method.getRequestMarshaller(),
                Parcel.marshaller(JournalBytes.parser(), ByteBuffer::allocate))
            .build(),
        asyncUnaryCall(
            (Q request, StreamObserver<Parcel<JournalBytes>> caller) -> {
              ByteBuffer room = buffers.take();
              try {
                answers.give(call, caller, () -> parcelOf(read.load(request, room)));
              } finally {
                buffers.giveBack(room);
              }
            }));
  }

  private Parcel<JournalBytes> parcelOf(Blob blob) {
    readBytes.increment(blob.length());
    return new Parcel<>(
        JournalBytes.newBuilder().setChecksum(blob.checksum()).build(), blob.bytes());
  }

  private static Writer writer(long epoch) throws JournalException {
    if (epoch < 1) {
      throw Refusals.invalid("an epoch is 1 or more, not " + epoch);
    }
    return new Writer(Names.client(ClientAuthentication.CLIENT.get()), epoch);
  }

  private static Blob checked(ByteBuffer payload, int checksum) throws JournalException {
    Blob blob = new Blob(payload, checksum);
    if (!blob.isIntact()) {
      throw new JournalException(
          JournalException.Kind.UNAVAILABLE, "the bytes that arrived do not match their checksum");
    }
    return blob;
  }
}
