package dev.yonder.journal.s3;

import dev.yonder.journal.s3.Bucket.Fetched;
import dev.yonder.journal.s3.Bucket.Listed;
import dev.yonder.journal.store.Blob;
import dev.yonder.journal.store.CheckpointFormat;
import dev.yonder.journal.store.Frame;
import dev.yonder.journal.store.JournalStore.Checkpoint;
import dev.yonder.journal.store.Refusals;
import dev.yonder.journal.store.Space;
import dev.yonder.protocol.journal.JournalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The objects of one journal other than its head. Each is written once.
 *
 * <pre>
 * data/CLIENT/records/INDEX.EPOCH
 * data/CLIENT/chunks/KEY.GENERATION
 * data/CLIENT/checkpoints/ID.GENERATION     lists its chunks as KEY.GENERATION
 * </pre>
 */
final class ClientObjects {
  static final String ALL = "data/";

  private static final Pattern NAME = Pattern.compile("([a-z]+)/(([a-z0-9-]+)\\.(\\d{1,19}))");

  private final Bucket bucket;
  private final Space space;
  private final String folder;

  ClientObjects(Bucket bucket, Space space, String client) {
    this.bucket = bucket;
    this.space = space;
    this.folder = ALL + client + "/";
  }

  /** False if that epoch has written that record before. */
  boolean putRecord(long index, long epoch, Blob record) throws JournalException, IOException {
    space.reserve(Frame.sizeOf(record));
    return create(recordName(index, epoch), Frame.around(Frame.RECORD, index, record));
  }

  Optional<Blob> record(long index, long epoch, ByteBuffer room)
      throws JournalException, IOException {
    return frame(recordName(index, epoch), Frame.RECORD, index, "record " + index, room);
  }

  static String chunkName(String key, long generation) {
    return key + "." + generation;
  }

  static String keyOf(String chunkName) {
    return chunkName.substring(0, chunkName.indexOf('.'));
  }

  void putChunk(String chunkName, Blob chunk) throws JournalException, IOException {
    space.reserve(Frame.sizeOf(chunk));
    create(
        folder + "chunks/" + chunkName,
        Frame.around(Frame.CHUNK, Frame.numberOf(keyOf(chunkName)), chunk));
  }

  Optional<Blob> chunk(String chunkName, ByteBuffer room) throws JournalException, IOException {
    String key = keyOf(chunkName);
    return frame(
        folder + "chunks/" + chunkName, Frame.CHUNK, Frame.numberOf(key), "chunk " + key, room);
  }

  Set<String> chunkNames() throws IOException {
    String chunks = folder + "chunks/";
    return Set.copyOf(
        bucket.list(chunks).stream()
            .map(listed -> listed.name().substring(chunks.length()))
            .toList());
  }

  void putCheckpoint(long id, long generation, Checkpoint checkpoint)
      throws JournalException, IOException {
    ByteBuffer[] parts = CheckpointFormat.encode(checkpoint);
    space.add(Bucket.sizeOf(parts));
    create(checkpointName(id, generation), parts);
  }

  Checkpoint checkpoint(Head head) throws JournalException, IOException {
    Fetched stored =
        bucket
            .get(checkpointName(head.checkpointId(), head.checkpointGeneration()))
            .orElseThrow(() -> Refusals.invalid("the checkpoint is missing"));
    return CheckpointFormat.decode(stored.bytes());
  }

  /** Deletes what neither this head nor any later one can name. */
  void dropUnused(Head head, Set<String> chunkNames) throws IOException {
    delete(bucket.list(folder).stream().filter(it -> isUnused(it, head, chunkNames)).toList());
  }

  void dropAll() throws IOException {
    delete(bucket.list(folder));
  }

  private boolean isUnused(Listed object, Head head, Set<String> chunkNames) {
    Matcher name = NAME.matcher(object.name().substring(folder.length()));
    if (!name.matches()) {
      return false;
    }
    long writer = Long.parseLong(name.group(4));
    return switch (name.group(1)) {
      case "records" -> {
        long index = Long.parseLong(name.group(3));
        yield index < head.firstIndex() || (writer < head.epoch() && writer != head.epochOf(index));
      }
      case "chunks" -> writer < head.generation() && !chunkNames.contains(name.group(2));
      case "checkpoints" ->
          writer < head.generation()
              && !name.group(3).equals(Long.toHexString(head.checkpointId()));
      default -> false;
    };
  }

  private void delete(List<Listed> objects) throws IOException {
    bucket.delete(objects.stream().map(Listed::name).toList());
    space.release(objects.stream().mapToLong(Listed::bytes).sum());
  }

  /** The bytes have been counted, and are given back unless a new object holds them. */
  private boolean create(String name, ByteBuffer[] parts) throws JournalException, IOException {
    boolean created = false;
    try {
      created = bucket.create(name, parts);
      return created;
    } finally {
      if (!created) {
        space.release(Bucket.sizeOf(parts));
      }
    }
  }

  private Optional<Blob> frame(String name, int type, long number, String what, ByteBuffer room)
      throws JournalException, IOException {
    Optional<Fetched> stored = bucket.get(name, _ -> room);
    return stored.isEmpty()
        ? Optional.empty()
        : Optional.of(Frame.take(stored.get().bytes(), type, number, what));
  }

  private String recordName(long index, long epoch) {
    return folder + "records/" + index + "." + epoch;
  }

  private String checkpointName(long id, long generation) {
    return folder + "checkpoints/" + Long.toHexString(id) + "." + generation;
  }
}
