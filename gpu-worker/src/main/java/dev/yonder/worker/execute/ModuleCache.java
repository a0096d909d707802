package dev.yonder.worker.execute;

import static java.nio.file.StandardCopyOption.ATOMIC_MOVE;
import static java.nio.file.StandardOpenOption.WRITE;

import com.google.common.hash.Hasher;
import com.google.common.hash.Hashing;
import dev.yonder.protocol.handshake.Message;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * One tenant's view of the images that a node keeps, in a folder for each tenant. The hash is not
 * cryptographic, so no tenant is ever given another's. All of a node's workers use the files at
 * once, and a failure of any kind is a miss.
 */
public final class ModuleCache {
  private static final Pattern TENANT = Pattern.compile("[a-z0-9][a-z0-9._-]{0,63}");

  /** Also of the drafts, which a worker that was killed leaves behind. */
  private static final Pattern FILE = Pattern.compile("\\p{XDigit}{32}-\\d+(\\.\\d+\\.draft)?");

  record Name(long size, long hashLow, long hashHigh) {
    static Name of(Image image) {
      Hasher hasher = Hashing.murmur3_128().newHasher();
      hasher.putBytes(image.bytes().asByteBuffer());
      ByteBuffer hash = ByteBuffer.wrap(hasher.hash().asBytes()).order(ByteOrder.LITTLE_ENDIAN);
      return new Name(image.size, hash.getLong(), hash.getLong());
    }

    String text() {
      return "%016x%016x-%d".formatted(hashHigh, hashLow, size);
    }
  }

  private record Entry(Path file, long size, FileTime used) {}

  private final Path root;
  private final Path own;
  private final long limitBytes;
  private final InstantSource clock;

  ModuleCache(Path root, String tenant, long limitBytes, InstantSource clock) {
    this.root = root;
    this.own = root.resolve(tenant);
    this.limitBytes = limitBytes;
    this.clock = clock;
  }

  /** From the node's keys. Empty if it has no cache, or does not know the tenant. */
  public static Optional<ModuleCache> of(Message order) {
    Optional<String> tenant = order.find("tenant").filter(TENANT.asMatchPredicate());
    Optional<Path> root = order.find("modules.folder").map(Path::of);
    return tenant.isEmpty() || root.isEmpty()
        ? Optional.empty()
        : Optional.of(
            new ModuleCache(
                root.get(), tenant.get(), order.number("modules.bytes"), InstantSource.system()));
  }

  Optional<Image> find(Name name) {
    Path file = own.resolve(name.text());
    try (FileChannel channel = FileChannel.open(file)) {
      if (channel.size() != name.size || !fits(name.size)) {
        return Optional.empty();
      }
      Files.setLastModifiedTime(file, FileTime.from(clock.instant()));
      Image image = new Image(name.size);
      ByteBuffer bytes = image.bytes().asByteBuffer();
      for (int count = 0; count >= 0 && bytes.hasRemaining(); ) {
        count = channel.read(bytes);
      }
      // Files are not synced, so a crash of the machine can leave anything in one.
      if (Name.of(image).equals(name)) {
        return Optional.of(image);
      }
      image.release();
    } catch (NoSuchFileException _) {
      // An ordinary miss.
    } catch (IOException e) {
      System.err.println("cannot read the module cache: " + e);
    }
    return Optional.empty();
  }

  void add(Image image) {
    if (!fits(image.size)) {
      return;
    }
    String name = Name.of(image).text();
    try {
      Files.createDirectories(
          own, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
      shrinkTo(limitBytes - image.size);
      Path draft = Files.createTempFile(own, name + ".", ".draft");
      try (FileChannel channel = FileChannel.open(draft, WRITE)) {
        for (ByteBuffer bytes = image.bytes().asByteBuffer(); bytes.hasRemaining(); ) {
          channel.write(bytes);
        }
        Files.setLastModifiedTime(draft, FileTime.from(clock.instant()));
        Files.move(draft, own.resolve(name), ATOMIC_MOVE);
      } finally {
        Files.deleteIfExists(draft);
      }
    } catch (IOException | UncheckedIOException e) {
      System.err.println("cannot add to the module cache: " + e);
    }
  }

  private boolean fits(long size) {
    return size > 0 && size <= Math.min(limitBytes, Integer.MAX_VALUE / 2);
  }

  /** Removes the images that were used longest ago, whoever's they are. */
  private void shrinkTo(long bytes) throws IOException {
    List<Entry> entries = new ArrayList<>();
    for (Path folder : list(root)) {
      for (Path file : Files.isDirectory(folder) ? list(folder) : List.<Path>of()) {
        entryOf(file).ifPresent(entries::add);
      }
    }
    entries.sort(Comparator.comparing(Entry::used).reversed());
    long kept = 0;
    for (Entry entry : entries) {
      kept += entry.size;
      if (kept > bytes) {
        Files.deleteIfExists(entry.file);
      }
    }
  }

  private static Optional<Entry> entryOf(Path file) throws IOException {
    if (!FILE.matcher(String.valueOf(file.getFileName())).matches()) {
      return Optional.empty();
    }
    try {
      BasicFileAttributes facts = Files.readAttributes(file, BasicFileAttributes.class);
      return Optional.of(new Entry(file, facts.size(), facts.lastModifiedTime()));
    } catch (NoSuchFileException _) {
      return Optional.empty();
    }
  }

  private static List<Path> list(Path folder) throws IOException {
    try (Stream<Path> files = Files.list(folder)) {
      return files.toList();
    }
  }
}
