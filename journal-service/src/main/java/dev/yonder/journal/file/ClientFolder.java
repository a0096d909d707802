package dev.yonder.journal.file;

import dev.yonder.journal.store.Blob;
import dev.yonder.journal.store.CheckpointFormat;
import dev.yonder.journal.store.Frame;
import dev.yonder.journal.store.JournalStore.Checkpoint;
import dev.yonder.journal.store.JournalStore.Contents;
import dev.yonder.journal.store.Refusals;
import dev.yonder.journal.store.Writer;
import dev.yonder.protocol.journal.JournalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/**
 * One client's journal in files. Thread-safe: each change is made under this object's lock, with
 * the check of its epoch. Chunks are written, read, synced and removed outside the lock, so that a
 * checkpoint does not hold up records.
 */
final class ClientFolder {
  private final Disk disk;
  private final Path epochFile;
  private final Path checkpointFile;
  private final RecordLog records;
  private final ChunkFolder chunks;
  private long epoch;
  private boolean deleted;

  /** Makes the folder, or recovers what it holds. */
  ClientFolder(Path folder, Disk disk) throws JournalException, IOException {
    this.disk = disk;
    epochFile = folder.resolve("epoch");
    checkpointFile = folder.resolve("checkpoint");
    Path recordFolder = Files.createDirectories(folder.resolve("records"));
    Path chunkFolder = Files.createDirectories(folder.resolve("chunks"));
    disk.sync(folder.resolveSibling("."));
    if (Files.exists(epochFile)) {
      ByteBuffer stored = ByteBuffer.wrap(Files.readAllBytes(epochFile));
      epoch = Frame.peek(stored, epochFile.toString()).number();
    }
    Optional<Checkpoint> checkpoint = checkpoint();
    records = new RecordLog(recordFolder, checkpoint.map(Checkpoint::firstIndex).orElse(0L), disk);
    chunks =
        new ChunkFolder(chunkFolder, checkpoint.map(Checkpoint::chunks).orElse(Set.of()), disk);
  }

  synchronized Contents open(Writer writer) throws JournalException, IOException {
    admit(writer);
    return new Contents(
        records.firstIndex(), records.nextIndex(), checkpoint().map(Checkpoint::manifest));
  }

  synchronized void append(Writer writer, long index, Blob record)
      throws JournalException, IOException {
    admit(writer);
    records.append(index, record);
  }

  synchronized Blob read(Writer writer, long index, ByteBuffer room)
      throws JournalException, IOException {
    admit(writer);
    return records.read(index, room);
  }

  void putChunk(Writer writer, String key, Blob chunk) throws JournalException, IOException {
    synchronized (this) {
      admit(writer);
      if (chunks.has(key)) {
        return;
      }
    }
    disk.reserve(Frame.sizeOf(chunk));
    Path draft;
    try {
      draft = disk.draft(Frame.around(Frame.CHUNK, Frame.numberOf(key), chunk));
    } catch (JournalException | IOException e) {
      disk.space().release(Frame.sizeOf(chunk));
      throw e;
    }
    List<Path> discarded = List.of(draft);
    try {
      synchronized (this) {
        admit(writer);
        discarded = chunks.add(key, draft);
      }
    } finally {
      disk.remove(discarded);
    }
  }

  Blob getChunk(Writer writer, String key, ByteBuffer room) throws JournalException, IOException {
    try (FileChannel file = openChunk(writer, key)) {
      return Frame.take(Disk.read(file, 0, room), Frame.CHUNK, Frame.numberOf(key), "chunk " + key);
    }
  }

  private synchronized FileChannel openChunk(Writer writer, String key)
      throws JournalException, IOException {
    admit(writer);
    return chunks.open(key);
  }

  void commit(Writer writer, Checkpoint checkpoint) throws JournalException, IOException {
    requireCommittable(writer, checkpoint);
    Path draft = disk.draft(CheckpointFormat.encode(checkpoint));
    List<Path> discarded = new ArrayList<>();
    try {
      disk.syncEverything();
      synchronized (this) {
        requireCommittable(writer, checkpoint);
        disk.replace(draft, checkpointFile);
        discarded.addAll(records.trim(checkpoint.firstIndex()));
        discarded.addAll(chunks.keepOnly(checkpoint.chunks()));
      }
    } finally {
      Files.deleteIfExists(draft);
      disk.remove(discarded);
    }
  }

  private synchronized void requireCommittable(Writer writer, Checkpoint checkpoint)
      throws JournalException, IOException {
    admit(writer);
    Refusals.requireCheckpointIndex(
        checkpoint.firstIndex(), records.firstIndex(), records.nextIndex());
    chunks.requireAll(checkpoint.chunks());
  }

  void dropUncommittedChunks(Writer writer) throws JournalException, IOException {
    List<Path> discarded;
    synchronized (this) {
      admit(writer);
      discarded = discardUncommittedChunks();
    }
    disk.remove(discarded);
  }

  /** Nothing touches the folder once this has returned. */
  synchronized void markDeleted() {
    deleted = true;
  }

  private void admit(Writer writer) throws JournalException, IOException {
    if (deleted) {
      throw Refusals.deleted(writer.client());
    }
    if (writer.epoch() < epoch) {
      throw Refusals.superseded(writer, epoch);
    }
    if (writer.epoch() > epoch) {
      Path draft =
          disk.draft(Frame.around(Frame.HEAD, writer.epoch(), Blob.of(ByteBuffer.allocate(0))));
      disk.sync(draft);
      disk.replace(draft, epochFile);
      epoch = writer.epoch();
      // Nobody can finish a checkpoint that the old epoch began.
      disk.remove(discardUncommittedChunks());
    }
  }

  private List<Path> discardUncommittedChunks() throws JournalException, IOException {
    return chunks.keepOnly(checkpoint().map(Checkpoint::chunks).orElse(Set.of()));
  }

  private Optional<Checkpoint> checkpoint() throws JournalException, IOException {
    return Files.exists(checkpointFile)
        ? Optional.of(CheckpointFormat.decode(ByteBuffer.wrap(Files.readAllBytes(checkpointFile))))
        : Optional.empty();
  }
}
