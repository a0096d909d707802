package dev.yonder.journal.file;

import dev.yonder.journal.store.Blob;
import dev.yonder.journal.store.JournalStore;
import dev.yonder.journal.store.Refusals;
import dev.yonder.journal.store.Writer;
import dev.yonder.protocol.journal.JournalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Journals in a folder: {@code clients/ID} for each, and an empty {@code deleted/ID} once it is
 * gone. A journal is recovered when it is first used, so damage to one does not stop the others.
 */
public final class FileStore implements JournalStore {
  private final Disk disk;
  private final Path clients;
  private final Path tombstones;

  /** Changed only under this object's lock. */
  private final Map<String, ClientFolder> loaded = new ConcurrentHashMap<>();

  private FileStore(Disk disk) throws IOException {
    this.disk = disk;
    clients = disk.privateFolder("clients");
    tombstones = disk.privateFolder("deleted");
  }

  public static FileStore open(Disk disk, InstantSource clock) throws IOException {
    FileStore store = new FileStore(disk);
    disk.space().measured(Disk.sizeOf(store.clients));
    Instant expired = clock.instant().minus(TOMBSTONE_LIFE);
    for (Path tombstone : Disk.list(store.tombstones)) {
      disk.remove(store.discardFolder(Disk.nameOf(tombstone)));
      if (Files.getLastModifiedTime(tombstone).toInstant().isBefore(expired)) {
        Files.delete(tombstone);
      }
    }
    return store;
  }

  @Override
  public Contents open(Writer writer) throws JournalException, IOException {
    return folderOf(writer).open(writer);
  }

  @Override
  public void append(Writer writer, long index, Blob record) throws JournalException, IOException {
    folderOf(writer).append(writer, index, record);
  }

  @Override
  public Blob read(Writer writer, long index, ByteBuffer room)
      throws JournalException, IOException {
    return folderOf(writer).read(writer, index, room);
  }

  @Override
  public void putChunk(Writer writer, String key, Blob chunk) throws JournalException, IOException {
    folderOf(writer).putChunk(writer, key, chunk);
  }

  @Override
  public Blob getChunk(Writer writer, String key, ByteBuffer room)
      throws JournalException, IOException {
    return folderOf(writer).getChunk(writer, key, room);
  }

  @Override
  public void commit(Writer writer, Checkpoint checkpoint) throws JournalException, IOException {
    folderOf(writer).commit(writer, checkpoint);
  }

  @Override
  public void dropUncommittedChunks(Writer writer) throws JournalException, IOException {
    folderOf(writer).dropUncommittedChunks(writer);
  }

  @Override
  public void delete(String client) throws IOException {
    List<Path> discarded;
    synchronized (this) {
      Files.write(tombstones.resolve(client), new byte[0]);
      disk.sync(tombstones);
      ClientFolder folder = loaded.remove(client);
      if (folder != null) {
        folder.markDeleted();
      }
      discarded = discardFolder(client);
    }
    disk.remove(discarded);
  }

  @Override
  public void close() throws IOException {
    disk.close();
  }

  private List<Path> discardFolder(String client) throws IOException {
    Path folder = clients.resolve(client);
    return Files.exists(folder) ? List.of(disk.discard(folder)) : List.of();
  }

  private ClientFolder folderOf(Writer writer) throws JournalException, IOException {
    ClientFolder folder = loaded.get(writer.client());
    return folder == null ? load(writer.client()) : folder;
  }

  private synchronized ClientFolder load(String client) throws JournalException, IOException {
    if (Files.exists(tombstones.resolve(client))) {
      throw Refusals.deleted(client);
    }
    ClientFolder folder = loaded.get(client);
    if (folder == null) {
      try {
        folder = new ClientFolder(clients.resolve(client), disk);
      } catch (IOException e) {
        Disk.rethrowIfFull(e);
        throw e;
      }
      loaded.put(client, folder);
    }
    return folder;
  }
}
