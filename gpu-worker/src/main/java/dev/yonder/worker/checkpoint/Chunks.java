package dev.yonder.worker.checkpoint;

import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.journal.Cursor;
import dev.yonder.worker.journal.Manifest;
import dev.yonder.worker.journal.Retries;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Stores checkpoints in the journal, in chunks named by their SHA-256, so that a chunk that is
 * there already is not sent again. Thread-safe.
 */
public final class Chunks implements Sink {
  public static final int BYTES = 4 << 20;

  /** Short, since an allocation of the program may be waiting for the snapshot's memory. */
  private static final long CHUNK_PATIENCE_NS = TimeUnit.SECONDS.toNanos(15);

  /** Where bytes lie. */
  public enum Side {
    HOST,
    DEVICE
  }

  private final Copiers copiers;
  private final Journal journal;
  private final Set<String> stored = ConcurrentHashMap.newKeySet();

  /** Those that the checkpoint being stored has named. */
  private final Set<String> named = ConcurrentHashMap.newKeySet();

  /** Those that are certainly the journal's checkpoint's. */
  private final Set<String> committed = ConcurrentHashMap.newKeySet();

  private final AtomicLong sentBytes = new AtomicLong();
  private volatile boolean failed;

  public Chunks(Copiers copiers, Journal journal) {
    this.copiers = copiers;
    this.journal = journal;
  }

  public void noteStored(Set<String> keys) {
    stored.addAll(keys);
    committed.addAll(keys);
  }

  /** Starts a checkpoint. After one chunk has failed, the rest of that checkpoint fail at once. */
  public void begin() {
    failed = false;
    named.clear();
    sentBytes.set(0);
  }

  @Override
  public CompletableFuture<Contents> store(Side side, long address, long size, AddressScan scan) {
    List<CompletableFuture<String>> keys = new ArrayList<>();
    for (long offset = 0; offset < size; offset += BYTES) {
      long source = address + offset;
      long length = Math.min(BYTES, size - offset);
      keys.add(copiers.run(own -> failed ? "" : storeChunk(own, side, source, length, scan)));
    }
    return CompletableFuture.allOf(keys.toArray(CompletableFuture[]::new))
        .thenApply(_ -> new Contents(size, keys.stream().map(CompletableFuture::join).toList()));
  }

  /** If they are, they become part of the checkpoint. */
  @Override
  public boolean areStored(Contents contents) {
    boolean all = stored.containsAll(contents.keys());
    if (all) {
      named.addAll(contents.keys());
    }
    return all;
  }

  /** Makes the chunks that were named since {@link #begin} the journal's checkpoint. */
  public void commit(Contents script, Cursor cut, long firstIndex) throws JournalException {
    // Whether or not the commit's answer comes, the journal may drop all other chunks.
    stored.retainAll(named);
    committed.retainAll(named);
    Manifest manifest = new Manifest(cut, script.size(), script.keys());
    Retries.patiently(
        () -> {
          journal.commitCheckpoint(firstIndex, manifest.encode(), named);
          return true;
        });
    committed.addAll(named);
  }

  /** Gives back the room of a checkpoint that failed. Every store of it must have ended. */
  public void abandon() {
    stored.retainAll(committed);
    try {
      journal.dropUncommittedChunks();
    } catch (JournalException e) {
      System.err.println("a failed checkpoint's chunks stay until the next: " + e.getMessage());
    }
  }

  public long sentBytes() {
    return sentBytes.get();
  }

  private String storeChunk(Staging own, Side side, long address, long length, AddressScan scan) {
    try {
      long source = side == Side.HOST ? address : own.fill(side, address, length);
      scan.require(source, length);
      ByteBuffer bytes = Staging.view(source, length);
      String key = digest(bytes.duplicate());
      if (!stored.contains(key)) {
        Retries.within(
            CHUNK_PATIENCE_NS,
            () -> {
              journal.putChunk(key, bytes);
              return stored.add(key);
            });
        sentBytes.addAndGet(length);
      }
      named.add(key);
      return key;
    } catch (JournalException | RuntimeException e) {
      failed = true;
      throw new CompletionException(e);
    }
  }

  private static String digest(ByteBuffer bytes) {
    try {
      MessageDigest digest = MessageDigest.getInstance("SHA-256");
      digest.update(bytes);
      return HexFormat.of().formatHex(digest.digest());
    } catch (NoSuchAlgorithmException e) {
      throw new IllegalStateException("every JDK has SHA-256", e);
    }
  }
}
