package dev.yonder.journal.s3;

import static java.util.stream.Collectors.toUnmodifiableMap;

import dev.yonder.journal.s3.Bucket.Listed;
import dev.yonder.journal.s3.Heads.Seen;
import dev.yonder.journal.store.Blob;
import dev.yonder.journal.store.Frame;
import dev.yonder.journal.store.JournalStore;
import dev.yonder.journal.store.Refusals;
import dev.yonder.journal.store.Space;
import dev.yonder.journal.store.Writer;
import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.JournalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.InstantSource;
import java.util.HashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.util.ConcurrentReferenceHashMap;

/**
 * Journals in S3. A write puts its object and then changes the journal's {@link Head} by a
 * conditional put, which is where it is fenced. Every call starts by reading the head, so any
 * replica can serve any call.
 */
public final class S3Store implements JournalStore {
  private static final Logger LOG = LoggerFactory.getLogger(S3Store.class);

  private final Bucket bucket;
  private final Heads heads;
  private final Space space;
  private final ScheduledExecutorService measuring =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().name("measure").daemon().factory());

  /** By checkpoint id, the name of each key's chunk. Checkpoints never change; held softly. */
  private final Map<Long, Map<String, String>> chunkNames = new ConcurrentReferenceHashMap<>();

  private S3Store(Bucket bucket, Space space) {
    this.bucket = bucket;
    this.heads = new Heads(bucket);
    this.space = space;
  }

  public static JournalStore open(S3Settings settings, Space space, InstantSource clock)
      throws JournalException, IOException {
    S3Store store = new S3Store(new Bucket(settings), space);
    try {
      store.heads.requireConditionalPuts();
      store.heads.dropTombstonesBefore(clock.instant().minus(TOMBSTONE_LIFE));
    } catch (JournalException | IOException e) {
      store.close();
      throw e;
    }
    store.measure();
    var _ = store.measuring.scheduleWithFixedDelay(store::measure, 1, 1, TimeUnit.MINUTES);
    return store;
  }

  @Override
  public Contents open(Writer writer) throws JournalException, IOException {
    Head head = admit(writer).head();
    return new Contents(
        head.firstIndex(),
        head.nextIndex(),
        head.hasCheckpoint()
            ? Optional.of(objects(writer).checkpoint(head).manifest())
            : Optional.empty());
  }

  @Override
  public void append(Writer writer, long index, Blob record) throws JournalException, IOException {
    Seen seen = admit(writer);
    Head head = seen.head();
    boolean written = false;
    if (index == head.nextIndex()) {
      written = objects(writer).putRecord(index, writer.epoch(), record);
      head =
          change(
              writer, seen, current -> current.nextIndex() == index ? current.appended() : current);
    } else if (index != head.nextIndex() - 1) {
      throw Refusals.outOfOrder(index, head.nextIndex());
    }
    if (!written && index >= head.firstIndex()) {
      ByteBuffer room = ByteBuffer.allocate(Journal.MAX_BYTES + Frame.HEADER_BYTES);
      if (!record(writer, head, index, room).bytes().equals(record.bytes())) {
        throw Refusals.rewritten(index);
      }
    }
  }

  @Override
  public Blob read(Writer writer, long index, ByteBuffer room)
      throws JournalException, IOException {
    Head head = admit(writer).head();
    Refusals.requireRecord(index, head.firstIndex(), head.nextIndex());
    return record(writer, head, index, room);
  }

  @Override
  public void putChunk(Writer writer, String key, Blob chunk) throws JournalException, IOException {
    Head head = admit(writer).head();
    if (!committedChunks(writer, head).containsKey(key)) {
      objects(writer).putChunk(ClientObjects.chunkName(key, head.generation()), chunk);
      requireCurrent(writer, heads.read(writer.client()).head());
    }
  }

  @Override
  public Blob getChunk(Writer writer, String key, ByteBuffer room)
      throws JournalException, IOException {
    Head head = admit(writer).head();
    Optional<Blob> chunk =
        objects(writer).chunk(nameOf(key, committedChunks(writer, head), head), room);
    if (chunk.isEmpty()) {
      admit(writer);
      throw Refusals.missingChunk(key);
    }
    return chunk.get();
  }

  @Override
  public void commit(Writer writer, Checkpoint checkpoint) throws JournalException, IOException {
    Head before = admit(writer).head();
    long firstIndex = checkpoint.firstIndex();
    Refusals.requireCheckpointIndex(firstIndex, before.firstIndex(), before.nextIndex());
    Map<String, String> committed = committedChunks(writer, before);
    Set<String> stored = objects(writer).chunkNames();
    Set<String> names = new HashSet<>();
    for (String key : checkpoint.chunks()) {
      String name = nameOf(key, committed, before);
      if (!stored.contains(name)) {
        admit(writer);
        throw Refusals.missingChunk(key);
      }
      names.add(name);
    }
    long id = ThreadLocalRandom.current().nextLong(1, Long.MAX_VALUE);
    objects(writer)
        .putCheckpoint(
            id, before.generation(), new Checkpoint(firstIndex, checkpoint.manifest(), names));
    Head after =
        change(
            writer,
            heads.read(writer.client()),
            current -> {
              if (current.checkpointId() == id) {
                return current;
              }
              if (current.generation() != before.generation()) {
                throw new IOException("another commit overtook this one");
              }
              return current.committed(firstIndex, id);
            });
    chunkNames.remove(before.checkpointId());
    try {
      objects(writer).dropUnused(after, names);
    } catch (IOException e) {
      LOG.warn("left for the next checkpoint to drop: {}", e.getMessage());
    }
  }

  @Override
  public void dropUncommittedChunks(Writer writer) throws JournalException, IOException {
    dropUnused(writer, change(writer, admit(writer), Head::inNextGeneration));
  }

  @Override
  public void delete(String client) throws JournalException, IOException {
    heads.markDeleted(client);
    new ClientObjects(bucket, space, client).dropAll();
  }

  @Override
  public void close() {
    measuring.shutdownNow();
    bucket.close();
  }

  /** The head, with the writer's epoch in it. */
  private Seen admit(Writer writer) throws JournalException, IOException {
    Seen seen = heads.read(writer.client());
    if (!seen.head().isDeleted() && seen.head().epoch() < writer.epoch()) {
      Head opened =
          change(
              writer,
              seen,
              current ->
                  current.epoch() < writer.epoch() ? current.openedBy(writer.epoch()) : current);
      // Nobody can finish a checkpoint that an old epoch began.
      dropUnused(writer, opened);
      seen = heads.read(writer.client());
    }
    requireNotFenced(writer, seen.head());
    return seen;
  }

  private void dropUnused(Writer writer, Head head) throws JournalException, IOException {
    objects(writer).dropUnused(head, Set.copyOf(committedChunks(writer, head).values()));
  }

  private Head change(Writer writer, Seen seen, Heads.Change change)
      throws JournalException, IOException {
    return heads.change(
        writer.client(),
        seen,
        current -> {
          requireCurrent(writer, current);
          return change.apply(current);
        });
  }

  /** For a writer that has just put an object, which a deletion may have missed. */
  private void requireCurrent(Writer writer, Head head) throws JournalException, IOException {
    if (head.isDeleted()) {
      objects(writer).dropAll();
    }
    requireNotFenced(writer, head);
  }

  private static void requireNotFenced(Writer writer, Head head) throws JournalException {
    if (head.isDeleted()) {
      throw Refusals.deleted(writer.client());
    }
    if (head.epoch() > writer.epoch()) {
      throw Refusals.superseded(writer, head.epoch());
    }
  }

  private Blob record(Writer writer, Head head, long index, ByteBuffer room)
      throws JournalException, IOException {
    Optional<Blob> record = objects(writer).record(index, head.epochOf(index), room);
    if (record.isEmpty()) {
      admit(writer);
      throw Refusals.invalid("record " + index + " is missing");
    }
    return record.get();
  }

  private Map<String, String> committedChunks(Writer writer, Head head)
      throws JournalException, IOException {
    if (!head.hasCheckpoint()) {
      return Map.of();
    }
    Map<String, String> names = chunkNames.get(head.checkpointId());
    if (names == null) {
      names =
          objects(writer).checkpoint(head).chunks().stream()
              .collect(toUnmodifiableMap(ClientObjects::keyOf, name -> name));
      chunkNames.put(head.checkpointId(), names);
    }
    return names;
  }

  private static String nameOf(String key, Map<String, String> committed, Head head) {
    return committed.getOrDefault(key, ClientObjects.chunkName(key, head.generation()));
  }

  private ClientObjects objects(Writer writer) {
    return new ClientObjects(bucket, space, writer.client());
  }

  /** Other replicas' writes are learnt of only here. */
  private void measure() {
    try {
      space.measured(bucket.list(ClientObjects.ALL).stream().mapToLong(Listed::bytes).sum());
    } catch (IOException e) {
      LOG.warn("cannot measure the journals: {}", e.getMessage());
    }
  }
}
