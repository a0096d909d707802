package dev.yonder.journal.file;

import static java.util.Objects.requireNonNull;

import dev.yonder.journal.store.Blob;
import dev.yonder.journal.store.Frame;
import dev.yonder.journal.store.Refusals;
import dev.yonder.protocol.journal.JournalException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One client's records, in a folder of segments. Not thread-safe. */
final class RecordLog {
  private static final Logger LOG = LoggerFactory.getLogger(RecordLog.class);
  private static final int SEGMENT_BYTES = 64 << 20;

  private final Path folder;
  private final Disk disk;

  /** By first index. None is empty, unless it is damaged and not the last. */
  private final NavigableMap<Long, Segment> segments = new TreeMap<>();

  private long firstIndex;
  private long nextIndex;

  /** Null when the next record starts a segment. */
  private @Nullable Segment growing;

  RecordLog(Path folder, long firstIndex, Disk disk) throws JournalException, IOException {
    this.folder = folder;
    this.disk = disk;
    this.firstIndex = firstIndex;
    for (Path file : Disk.list(folder)) {
      if (Disk.nameOf(file).matches("0\\d{18}")) {
        long index = Long.parseLong(Disk.nameOf(file));
        Segment segment = new Segment(file, index);
        segment.scan();
        segments.put(index, segment);
      }
    }
    nextIndex = segments.isEmpty() ? firstIndex : Math.max(firstIndex, repairLastSegment());
    disk.remove(trim(firstIndex));
  }

  private long repairLastSegment() throws JournalException, IOException {
    Segment last = requireNonNull(segments.lastEntry()).getValue();
    long tornBytes = last.repairEnd();
    if (tornBytes > 0) {
      LOG.info("dropped {} bytes of a torn write from {}", tornBytes, last.path());
      disk.space().release(tornBytes);
    }
    if (last.bytes() == 0) {
      Files.delete(last.path());
      segments.pollLastEntry();
    } else {
      // Its last record may have been written and not synced, and a repeat will be acknowledged.
      disk.sync(last.path());
    }
    disk.sync(folder);
    return last.nextIndex();
  }

  void append(long index, Blob record) throws JournalException, IOException {
    if (index == nextIndex - 1) {
      if (index >= firstIndex && !segmentOf(index).endsWith(record)) {
        throw Refusals.rewritten(index);
      }
      return;
    }
    if (index != nextIndex) {
      throw Refusals.outOfOrder(index, nextIndex);
    }
    Segment segment = growing;
    if (segment == null || segment.bytes() >= SEGMENT_BYTES) {
      segment = new Segment(folder.resolve(String.format(Locale.ROOT, "%019d", index)), index);
    }
    disk.reserve(Frame.sizeOf(record));
    try {
      segment.append(record, disk);
    } catch (IOException e) {
      disk.space().release(Frame.sizeOf(record));
      Disk.rethrowIfFull(e);
      throw e;
    }
    if (segment.bytes() == Frame.sizeOf(record)) {
      segments.put(index, segment);
    }
    growing = segment;
    nextIndex++;
  }

  Blob read(long index, ByteBuffer room) throws JournalException, IOException {
    Refusals.requireRecord(index, firstIndex, nextIndex);
    return segmentOf(index).read(index, room);
  }

  /** Discards the segments wholly before the index, and ends the last so that its turn comes. */
  List<Path> trim(long index) throws IOException {
    firstIndex = index;
    growing = null;
    List<Path> discarded = new ArrayList<>();
    for (var first = segments.firstEntry();
        first != null && first.getValue().nextIndex() <= index;
        first = segments.firstEntry()) {
      discarded.add(disk.discard(first.getValue().path()));
      segments.pollFirstEntry();
    }
    return discarded;
  }

  private Segment segmentOf(long index) throws JournalException {
    Map.Entry<Long, Segment> entry = segments.floorEntry(index);
    if (entry == null || index >= entry.getValue().nextIndex()) {
      throw Refusals.damaged("record " + index);
    }
    return entry.getValue();
  }

  long firstIndex() {
    return firstIndex;
  }

  long nextIndex() {
    return nextIndex;
  }
}
