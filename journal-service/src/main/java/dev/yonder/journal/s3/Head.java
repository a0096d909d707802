package dev.yonder.journal.s3;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.Objects.requireNonNull;

import dev.yonder.journal.store.Blob;
import dev.yonder.journal.store.Frame;
import dev.yonder.protocol.journal.JournalException;
import java.nio.ByteBuffer;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * What one journal holds. The other objects count only as far as this names them. Stored as a frame
 * whose payload is little-endian 64-bit numbers: the fields after the epoch, then the runs' pairs.
 *
 * @param generation raised by each new epoch, commit or dropping of chunks. Chunks and checkpoints
 *     are named for the generation that wrote them, so a name that was dropped is never needed
 *     again, and a slow replica can delete it at any time.
 * @param checkpointId random, or 0 for no checkpoint
 * @param runs from a record's index to the epoch that wrote it and those after it; never changed
 */
record Head(
    long epoch,
    long generation,
    long firstIndex,
    long nextIndex,
    long checkpointGeneration,
    long checkpointId,
    NavigableMap<Long, Long> runs) {

  static final Head NEW = new Head(0, 0, 0, 0, 0, 0, new TreeMap<>());
  static final Head DELETED = new Head(-1, 0, 0, 0, 0, 0, new TreeMap<>());

  boolean isDeleted() {
    return epoch < 0;
  }

  boolean hasCheckpoint() {
    return checkpointId != 0;
  }

  Head openedBy(long newEpoch) {
    NavigableMap<Long, Long> newRuns = new TreeMap<>(runs);
    newRuns.put(nextIndex, newEpoch);
    return new Head(
        newEpoch,
        generation + 1,
        firstIndex,
        nextIndex,
        checkpointGeneration,
        checkpointId,
        newRuns);
  }

  Head inNextGeneration() {
    return new Head(
        epoch, generation + 1, firstIndex, nextIndex, checkpointGeneration, checkpointId, runs);
  }

  Head appended() {
    return new Head(
        epoch, generation, firstIndex, nextIndex + 1, checkpointGeneration, checkpointId, runs);
  }

  Head committed(long newFirstIndex, long id) {
    NavigableMap<Long, Long> newRuns =
        new TreeMap<>(runs.tailMap(requireNonNull(runs.floorKey(newFirstIndex)), true));
    return new Head(epoch, generation + 1, newFirstIndex, nextIndex, generation, id, newRuns);
  }

  long epochOf(long index) {
    return requireNonNull(runs.floorEntry(index)).getValue();
  }

  ByteBuffer[] encode() {
    ByteBuffer bytes = ByteBuffer.allocate(Long.BYTES * (5 + 2 * runs.size())).order(LITTLE_ENDIAN);
    bytes.putLong(generation).putLong(firstIndex).putLong(nextIndex);
    bytes.putLong(checkpointGeneration).putLong(checkpointId);
    runs.forEach((index, writer) -> bytes.putLong(index).putLong(writer));
    return Frame.around(Frame.HEAD, epoch, Blob.of(bytes.flip()));
  }

  static Head decode(ByteBuffer stored) throws JournalException {
    String what = "the journal's head";
    long epoch = Frame.peek(stored, what).number();
    ByteBuffer bytes = Frame.take(stored, Frame.HEAD, epoch, what).bytes().order(LITTLE_ENDIAN);
    Head head =
        new Head(
            epoch,
            bytes.getLong(),
            bytes.getLong(),
            bytes.getLong(),
            bytes.getLong(),
            bytes.getLong(),
            new TreeMap<>());
    while (bytes.hasRemaining()) {
      head.runs.put(bytes.getLong(), bytes.getLong());
    }
    return head;
  }
}
