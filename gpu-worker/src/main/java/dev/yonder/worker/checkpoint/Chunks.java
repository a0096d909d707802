package dev.yonder.worker.checkpoint;

import static dev.yonder.worker.driver.CudaException.check;

import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.journal.Retries;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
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
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Moves memory to and from the journal in chunks named by their SHA-256, so that a chunk that is
 * there already is not sent again. Its threads copy on streams of their own, beside the program's
 * work. Thread-safe.
 */
public final class Chunks {
  public static final int BYTES = 4 << 20;

  private static final int STREAM_NON_BLOCKING = 1;
  private static final int THREADS =
      Math.clamp(Runtime.getRuntime().availableProcessors() / 2, 1, 8);

  /** Where bytes lie. */
  public enum Side {
    HOST,
    DEVICE
  }

  private record Staging(long buffer, long stream) {}

  private final Arena arena;
  private final Gpu gpu;
  private final Driver driver;
  private final Journal journal;
  private final ExecutorService threads =
      Executors.newFixedThreadPool(THREADS, Thread.ofPlatform().daemon().name("chunks").factory());
  private final ThreadLocal<Staging> staging;
  private final Set<String> stored = ConcurrentHashMap.newKeySet();
  private final AtomicLong sentBytes = new AtomicLong();
  private volatile boolean failed;

  public Chunks(Arena arena, Gpu gpu, Journal journal) {
    this.arena = arena;
    this.gpu = gpu;
    this.driver = gpu.driver();
    this.journal = journal;
    staging = ThreadLocal.withInitial(this::makeStaging);
  }

  /** The memory must stay as it is until the future is done. */
  public CompletableFuture<Contents> store(Side side, long address, long size) {
    List<CompletableFuture<String>> keys = new ArrayList<>();
    for (long offset = 0; offset < size; offset += BYTES) {
      long source = address + offset;
      long length = Math.min(BYTES, size - offset);
      keys.add(CompletableFuture.supplyAsync(() -> storeChunk(side, source, length), threads));
    }
    return CompletableFuture.allOf(keys.toArray(CompletableFuture[]::new))
        .thenApply(_ -> new Contents(size, keys.stream().map(CompletableFuture::join).toList()));
  }

  public CompletableFuture<Void> load(Side side, long address, Contents contents) {
    List<CompletableFuture<Void>> loads = new ArrayList<>();
    long offset = 0;
    for (String key : contents.keys()) {
      long target = address + offset;
      long length = Math.min(BYTES, contents.size() - offset);
      loads.add(CompletableFuture.runAsync(() -> loadChunk(side, target, length, key), threads));
      offset += BYTES;
    }
    return CompletableFuture.allOf(loads.toArray(CompletableFuture[]::new));
  }

  /** Starts a checkpoint. After one chunk has failed, the rest of that checkpoint fail at once. */
  public void begin() {
    failed = false;
    sentBytes.set(0);
  }

  public long sentBytes() {
    return sentBytes.get();
  }

  /** The journal is known to have these chunks, and no others. */
  public void retain(Set<String> keys) {
    stored.retainAll(keys);
  }

  public boolean areStored(Contents contents) {
    return stored.containsAll(contents.keys());
  }

  private String storeChunk(Side side, long address, long length) {
    if (failed) {
      return "";
    }
    try {
      ByteBuffer bytes = view(side == Side.HOST ? address : download(address, length), length);
      String key = digest(bytes.duplicate());
      if (!stored.contains(key)) {
        Retries.patiently(
            () -> {
              journal.putChunk(key, bytes);
              return true;
            });
        stored.add(key);
        sentBytes.addAndGet(length);
      }
      return key;
    } catch (JournalException | RuntimeException e) {
      failed = true;
      throw new CompletionException(e);
    }
  }

  private long download(long address, long length) {
    Staging own = staging.get();
    check(driver.cuMemcpyDtoHAsync_v2(own.buffer, address, length, own.stream));
    check(driver.cuStreamSynchronize(own.stream));
    return own.buffer;
  }

  private void loadChunk(Side side, long address, long length, String key) {
    Staging own = staging.get();
    ByteBuffer bytes = view(side == Side.HOST ? address : own.buffer, length);
    Retries.required(
        () -> {
          journal.getChunk(key, bytes);
          return true;
        });
    stored.add(key);
    if (side == Side.DEVICE) {
      check(driver.cuMemcpyHtoDAsync_v2(address, own.buffer, length, own.stream));
      check(driver.cuStreamSynchronize(own.stream));
    }
  }

  private Staging makeStaging() {
    gpu.useOnThisThread();
    long buffer = arena.allocate(BYTES, 4096).address();
    check(driver.cuStreamCreateWithPriority(buffer, STREAM_NON_BLOCKING, 0));
    long stream = Native.getLong(buffer);
    check(driver.cuMemHostRegister_v2(buffer, BYTES, 0));
    return new Staging(buffer, stream);
  }

  private static ByteBuffer view(long address, long length) {
    return MemorySegment.ofAddress(address).reinterpret(length).asByteBuffer();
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
