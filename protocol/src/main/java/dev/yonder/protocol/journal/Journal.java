package dev.yonder.protocol.journal;

import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.Set;

/**
 * One client's journal, as the worker of one epoch sees it: a log of records numbered from 0, and
 * at most one checkpoint, which is a manifest and the chunks that it names. All bytes are opaque
 * here.
 *
 * <p>Thread-safe. Every call blocks, has a deadline, and may be repeated after {@link
 * JournalException.Kind#UNAVAILABLE}. A buffer is read or filled from its position, which is left
 * as it was.
 */
public interface Journal extends AutoCloseable {
  /** The most that a record, a chunk or a manifest may hold. */
  int MAX_BYTES = 8 << 20;

  /** The records from {@code firstIndex} up to {@code nextIndex} can be read. */
  record Contents(long firstIndex, long nextIndex, Optional<ByteBuffer> manifest) {}

  /** Fences every older epoch: from now on none of its writes is taken. */
  Contents open() throws JournalException;

  /** Stores the next record. Repeating the last one succeeds and changes nothing. */
  void append(long index, ByteBuffer record) throws JournalException;

  ByteBuffer read(long index) throws JournalException;

  /** A key is 1 to 80 lower-case letters, digits and dashes, and always names the same bytes. */
  void putChunk(String key, ByteBuffer bytes) throws JournalException;

  /** The buffer has exactly as much room as the chunk has bytes. */
  void getChunk(String key, ByteBuffer into) throws JournalException;

  /**
   * Replaces the checkpoint in one step, once all its chunks are safe. Then records before {@code
   * firstIndex}, which is at most the next index, and all other chunks are dropped.
   */
  void commitCheckpoint(long firstIndex, ByteBuffer manifest, Set<String> chunks)
      throws JournalException;

  /**
   * Gives up a checkpoint that was begun: drops every chunk that the current one does not name. A
   * chunk that is being put meanwhile may be dropped or not.
   */
  void dropUncommittedChunks() throws JournalException;

  @Override
  void close();
}
