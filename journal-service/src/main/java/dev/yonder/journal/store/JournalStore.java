package dev.yonder.journal.store;

import dev.yonder.protocol.journal.JournalException;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;

/**
 * Every client's journal, with the meaning that {@link dev.yonder.protocol.journal.Journal} gives.
 * Thread-safe. Names have been checked by {@link Names}. An {@link IOException} may pass, so the
 * call can be repeated.
 *
 * <p>Any call by a newer epoch fences the older ones, as {@link #open} does.
 */
public interface JournalStore extends Closeable {
  /** How long a deleted journal goes on fencing. No worker lives that long after its client. */
  Duration TOMBSTONE_LIFE = Duration.ofDays(30);

  record Contents(long firstIndex, long nextIndex, Optional<Blob> manifest) {}

  Contents open(Writer writer) throws JournalException, IOException;

  void append(Writer writer, long index, Blob record) throws JournalException, IOException;

  /** The result is part of {@code room}, which is empty and can hold the largest payload. */
  Blob read(Writer writer, long index, ByteBuffer room) throws JournalException, IOException;

  void putChunk(Writer writer, String key, Blob chunk) throws JournalException, IOException;

  /** The result is part of {@code room}, as for {@link #read}. */
  Blob getChunk(Writer writer, String key, ByteBuffer room) throws JournalException, IOException;

  /** Is taken even past the size limit, since it is what makes room. */
  void commit(Writer writer, Checkpoint checkpoint) throws JournalException, IOException;

  void dropUncommittedChunks(Writer writer) throws JournalException, IOException;

  void delete(String client) throws JournalException, IOException;

  record Checkpoint(long firstIndex, Blob manifest, Set<String> chunks) {}
}
