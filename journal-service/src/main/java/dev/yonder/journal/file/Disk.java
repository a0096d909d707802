package dev.yonder.journal.file;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.WRITE;
import static java.util.Objects.requireNonNull;

import dev.yonder.journal.store.Space;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.JournalException.Kind;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.OverlappingFileLockException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.springframework.util.FileSystemUtils;

/**
 * The data folder, held by one process: how files are written there, and whether there is room.
 * Thread-safe.
 *
 * <p>A file is drafted in {@code scratch} and renamed into place. One that is dropped is renamed
 * back, since freeing its blocks is too slow to do under a journal's lock. What a crash leaves in
 * {@code scratch} is removed at the next start.
 */
public final class Disk implements Closeable {
  private final Path root;
  private final Path scratch;
  private final java.nio.file.FileStore fileSystem;
  private final FileChannel lock;
  private final boolean sync;
  private final long keepFreeBytes;
  private final Space space;
  private final AtomicLong scratchNames = new AtomicLong();

  private Disk(Path root, FileChannel lock, boolean sync, long keepFreeBytes, Space space)
      throws IOException {
    this.root = root;
    this.scratch = root.resolve("scratch");
    this.fileSystem = Files.getFileStore(root);
    this.lock = lock;
    this.sync = sync;
    this.keepFreeBytes = keepFreeBytes;
    this.space = space;
    FileSystemUtils.deleteRecursively(scratch);
    privateFolder("scratch");
  }

  /**
   * Takes the folder, making it if need be.
   *
   * @param sync whether a write must reach the device, or only the operating system
   */
  public static Disk open(Path folder, boolean sync, long keepFreeBytes, Space space)
      throws IOException {
    Path root = Files.createDirectories(folder).toAbsolutePath();
    Path lockFile = root.resolve("journal.lock");
    if (!Files.exists(lockFile) && list(root).stream().anyMatch(Disk::isOwnName)) {
      throw new IOException(root + " holds files that are not a journal's; use an empty folder");
    }
    FileChannel lock = FileChannel.open(lockFile, CREATE, WRITE);
    try {
      if (lock.tryLock() == null) {
        throw new OverlappingFileLockException();
      }
      return new Disk(root, lock, sync, keepFreeBytes, space);
    } catch (OverlappingFileLockException e) {
      lock.close();
      throw new IOException("another journal service is using " + root);
    }
  }

  /** The store removes things from folders of these names. */
  private static boolean isOwnName(Path entry) {
    return List.of("scratch", "clients", "deleted").contains(nameOf(entry));
  }

  /** Journals hold programs' memory, so only the service's user may look in. */
  Path privateFolder(String name) throws IOException {
    return Files.createDirectories(
        root.resolve(name),
        PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
  }

  Space space() {
    return space;
  }

  /** Counts the bytes as used, or refuses them. */
  void reserve(long bytes) throws JournalException, IOException {
    long usable = fileSystem.getUsableSpace();
    if (usable - bytes < keepFreeBytes) {
      throw new JournalException(
          Kind.FULL,
          "full: its disk has %d bytes left, %d are kept free (keep-free), and %d are needed"
              .formatted(usable, keepFreeBytes, bytes));
    }
    space.reserve(bytes);
  }

  /** Throws FULL if that is what the failed write means. Java gives no errno, only its text. */
  static void rethrowIfFull(IOException failure) throws JournalException {
    String message = String.valueOf(failure.getMessage());
    if (message.contains("No space left") || message.contains("quota exceeded")) {
      throw new JournalException(Kind.FULL, "full: its disk has no space left");
    }
  }

  /** A new file in {@code scratch}, not synced. */
  Path draft(ByteBuffer... parts) throws JournalException, IOException {
    Path draft = scratchName();
    try (FileChannel file = FileChannel.open(draft, CREATE_NEW, WRITE)) {
      write(file, 0, parts);
    } catch (IOException e) {
      Files.deleteIfExists(draft);
      rethrowIfFull(e);
      throw e;
    }
    return draft;
  }

  /** Moves a file or a folder to {@code scratch}, for {@link #remove}. */
  Path discard(Path path) throws IOException {
    return Files.move(path, scratchName(), ATOMIC_MOVE);
  }

  void remove(List<Path> discarded) throws IOException {
    for (Path path : discarded) {
      long bytes = sizeOf(path);
      FileSystemUtils.deleteRecursively(path);
      space.release(bytes);
    }
  }

  /** Puts a draft that has been synced in the target's place, durably. */
  void replace(Path draft, Path target) throws IOException {
    long growth = Files.size(draft) - (Files.exists(target) ? Files.size(target) : 0);
    Files.move(draft, target, ATOMIC_MOVE);
    space.add(growth);
    sync(requireNonNull(target.getParent()));
  }

  void sync(FileChannel file) throws IOException {
    if (sync) {
      file.force(false);
    }
  }

  void sync(Path fileOrFolder) throws IOException {
    if (sync) {
      try (FileChannel file = FileChannel.open(fileOrFolder)) {
        file.force(true);
      }
    }
  }

  void syncEverything() throws IOException {
    if (sync) {
      FileSystemSync.sync(root);
    }
  }

  static void write(FileChannel file, long offset, ByteBuffer... parts) throws IOException {
    file.position(offset);
    for (ByteBuffer part : parts) {
      while (part.hasRemaining()) {
        file.write(parts);
      }
    }
  }

  /** Fills the buffer, or as much as the file has, and flips it. */
  static ByteBuffer read(FileChannel file, long offset, ByteBuffer into) throws IOException {
    int count = 0;
    while (into.hasRemaining() && count >= 0) {
      count = file.read(into, offset + into.position());
    }
    return into.flip();
  }

  static List<Path> list(Path folder) throws IOException {
    try (Stream<Path> entries = Files.list(folder)) {
      return entries.toList();
    }
  }

  static String nameOf(Path path) {
    return requireNonNull(path.getFileName()).toString();
  }

  static long sizeOf(Path fileOrFolder) throws IOException {
    if (!Files.isDirectory(fileOrFolder)) {
      return Files.size(fileOrFolder);
    }
    long bytes = 0;
    for (Path entry : list(fileOrFolder)) {
      bytes += sizeOf(entry);
    }
    return bytes;
  }

  private Path scratchName() {
    return scratch.resolve(Long.toString(scratchNames.incrementAndGet()));
  }

  @Override
  public void close() throws IOException {
    lock.close();
  }
}
