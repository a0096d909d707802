package dev.yonder.worker.checkpoint;

import dev.yonder.worker.checkpoint.Chunks.Side;
import dev.yonder.worker.checkpoint.Step.Contents;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReadWriteLock;
import java.util.concurrent.locks.ReentrantReadWriteLock;

/**
 * The chunks that another worker may read, where they lie. A key is a number that is never used
 * again, so the other worker can name nothing else. Thread-safe.
 */
public final class Offer implements Sink {
  private record Chunk(Side side, long address, int length, AddressScan scan) {}

  private final ReadWriteLock lock = new ReentrantReadWriteLock();
  private final Map<Long, Chunk> chunks = new HashMap<>();
  private long lastKey;

  @Override
  public CompletableFuture<Contents> store(Side side, long address, long size, AddressScan scan) {
    List<String> keys = new ArrayList<>();
    Lock held = lock.writeLock();
    held.lock();
    try {
      for (long offset = 0; offset < size; offset += Chunks.BYTES) {
        int length = (int) Math.min(Chunks.BYTES, size - offset);
        chunks.put(++lastKey, new Chunk(side, address + offset, length, scan));
        keys.add(Long.toString(lastKey));
      }
    } finally {
      held.unlock();
    }
    return CompletableFuture.completedFuture(new Contents(size, keys));
  }

  @Override
  public boolean areStored(Contents contents) {
    return false;
  }

  /** Copies a chunk to the buffer, and returns its length. */
  public int copy(long key, Staging into) {
    Chunk chunk;
    Lock held = lock.readLock();
    held.lock();
    try {
      chunk = chunks.get(key);
      if (chunk == null) {
        throw new IllegalStateException("chunk " + key + " is not on offer");
      }
      into.fill(chunk.side, chunk.address, chunk.length);
    } finally {
      held.unlock();
    }
    chunk.scan.require(into.address(), chunk.length);
    return chunk.length;
  }

  /** Once this returns, nothing reads the memory. */
  public void withdraw() {
    Lock held = lock.writeLock();
    held.lock();
    try {
      chunks.clear();
    } finally {
      held.unlock();
    }
  }
}
