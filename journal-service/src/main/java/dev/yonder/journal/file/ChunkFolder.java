package dev.yonder.journal.file;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;

import dev.yonder.journal.store.Frame;
import dev.yonder.journal.store.Refusals;
import dev.yonder.protocol.journal.JournalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** One client's chunks, a file each. Not thread-safe. */
final class ChunkFolder {
  private final Path folder;
  private final Disk disk;
  private final Set<String> present = new HashSet<>();

  /** Chunks from before this process started that no commit synced: a power cut may tear them. */
  private final Set<String> doubtful = new HashSet<>();

  ChunkFolder(Path folder, Set<String> committed, Disk disk) throws IOException {
    this.folder = folder;
    this.disk = disk;
    for (Path file : Disk.list(folder)) {
      String key = Disk.nameOf(file);
      present.add(key);
      if (!committed.contains(key)) {
        doubtful.add(key);
      }
    }
  }

  boolean has(String key) {
    return present.contains(key) && !doubtful.contains(key);
  }

  /** Moves the draft in, unless the chunk is here already. Returns what is to be removed. */
  List<Path> add(String key, Path draft) throws IOException {
    if (has(key)) {
      return List.of(draft);
    }
    List<Path> discarded = present.contains(key) ? List.of(discard(key)) : List.of();
    Files.move(draft, folder.resolve(key), ATOMIC_MOVE);
    present.add(key);
    return discarded;
  }

  FileChannel open(String key) throws JournalException, IOException {
    try {
      return FileChannel.open(folder.resolve(key));
    } catch (NoSuchFileException e) {
      throw Refusals.missingChunk(key);
    }
  }

  void requireAll(Set<String> keys) throws JournalException, IOException {
    for (String key : keys) {
      if (!present.contains(key)) {
        throw Refusals.missingChunk(key);
      }
      if (doubtful.contains(key)) {
        ByteBuffer stored = ByteBuffer.wrap(Files.readAllBytes(folder.resolve(key)));
        Frame.take(stored, Frame.CHUNK, Frame.numberOf(key), "chunk " + key);
        doubtful.remove(key);
      }
    }
  }

  /** Returns what is to be removed. */
  List<Path> keepOnly(Set<String> keys) throws IOException {
    List<Path> discarded = new ArrayList<>();
    for (String key : List.copyOf(present)) {
      if (!keys.contains(key)) {
        discarded.add(discard(key));
      }
    }
    return discarded;
  }

  private Path discard(String key) throws IOException {
    Path discarded = disk.discard(folder.resolve(key));
    present.remove(key);
    doubtful.remove(key);
    return discarded;
  }
}
