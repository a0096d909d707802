package dev.yonder.journal.file;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import dev.yonder.journal.store.Blob;
import dev.yonder.journal.store.Frame;
import dev.yonder.journal.store.Refusals;
import dev.yonder.protocol.journal.JournalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Optional;

/** A file of consecutive records, named for the first one's index. Not thread-safe. */
final class Segment {
  private final Path path;
  private final long firstIndex;

  /** Record {@code firstIndex + i} lies from {@code offsets[i]} to {@code offsets[i + 1]}. */
  private int[] offsets = new int[64];

  private int count;

  Segment(Path path, long firstIndex) {
    this.path = path;
    this.firstIndex = firstIndex;
  }

  /** Finds the records, as far as their headers are sound and their payloads are there. */
  void scan() throws JournalException, IOException {
    try (FileChannel file = FileChannel.open(path)) {
      long fileBytes = file.size();
      ByteBuffer header = ByteBuffer.allocate(Frame.HEADER_BYTES);
      while (true) {
        Frame frame = Frame.at(Disk.read(file, bytes(), header.clear()), 0).orElse(null);
        if (frame == null || frame.number() != nextIndex() || bytes() + frame.size() > fileBytes) {
          return;
        }
        add(frame.size());
      }
    }
  }

  /**
   * Cuts off a write that a crash interrupted, and returns its bytes. Only the last write can be
   * torn, so a sound record after an unsound one is damage to what was acknowledged.
   */
  long repairEnd() throws JournalException, IOException {
    try (FileChannel file = FileChannel.open(path, READ, WRITE)) {
      long fileBytes = file.size();
      if (fileBytes > bytes()) {
        requireTorn(
            Disk.read(file, bytes(), ByteBuffer.allocate(Math.toIntExact(fileBytes - bytes()))));
      } else if (count > 0 && !lastIsIntact(file)) {
        count--;
      }
      file.truncate(bytes());
      return fileBytes - bytes();
    }
  }

  private void requireTorn(ByteBuffer rest) throws JournalException {
    if (Frame.at(rest, 0).filter(frame -> frame.number() == nextIndex()).isPresent()) {
      return;
    }
    for (int offset = 0; offset < rest.limit(); offset++) {
      Optional<Frame> frame = Frame.at(rest, offset);
      if (frame.isPresent() && frame.get().number() > nextIndex()) {
        throw Refusals.damaged("record " + nextIndex());
      }
    }
  }

  private boolean lastIsIntact(FileChannel file) throws JournalException, IOException {
    int start = offsets[count - 1];
    ByteBuffer last = Disk.read(file, start, ByteBuffer.allocate(bytes() - start));
    int checksum = Frame.peek(last, "the last record").checksum();
    return new Blob(last.position(Frame.HEADER_BYTES), checksum).isIntact();
  }

  /** Nothing of the record is kept if this fails. */
  void append(Blob record, Disk disk) throws IOException {
    try (FileChannel file = FileChannel.open(path, CREATE, WRITE)) {
      try {
        Disk.write(file, bytes(), Frame.around(Frame.RECORD, nextIndex(), record));
        disk.sync(file);
        if (count == 0) {
          disk.sync(path.resolveSibling("."));
        }
      } catch (IOException e) {
        if (count == 0) {
          Files.delete(path);
        } else {
          file.truncate(bytes());
        }
        throw e;
      }
    }
    add(Frame.sizeOf(record));
  }

  Blob read(long index, ByteBuffer room) throws JournalException, IOException {
    int slot = (int) (index - firstIndex);
    try (FileChannel file = FileChannel.open(path)) {
      Disk.read(file, offsets[slot], room.limit(offsets[slot + 1] - offsets[slot]));
    }
    return Frame.take(room, Frame.RECORD, index, "record " + index);
  }

  /** Whether the last record has this length and checksum. */
  boolean endsWith(Blob record) throws JournalException, IOException {
    try (FileChannel file = FileChannel.open(path)) {
      ByteBuffer header = ByteBuffer.allocate(Frame.HEADER_BYTES);
      Frame last = Frame.peek(Disk.read(file, offsets[count - 1], header), "the last record");
      return last.length() == record.length() && last.checksum() == record.checksum();
    }
  }

  private void add(long frameBytes) {
    if (count + 1 == offsets.length) {
      offsets = Arrays.copyOf(offsets, 2 * offsets.length);
    }
    offsets[count + 1] = Math.toIntExact(bytes() + frameBytes);
    count++;
  }

  Path path() {
    return path;
  }

  long nextIndex() {
    return firstIndex + count;
  }

  int bytes() {
    return offsets[count];
  }
}
