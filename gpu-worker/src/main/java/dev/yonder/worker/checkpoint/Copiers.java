package dev.yonder.worker.checkpoint;

import dev.yonder.worker.checkpoint.Chunks.Side;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.driver.Gpu;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Function;

/** The threads that move chunks, on streams of their own, beside the program's work. */
public final class Copiers {
  public static final int THREADS =
      Math.clamp(Runtime.getRuntime().availableProcessors() / 2, 1, 8);

  private final ExecutorService threads =
      Executors.newFixedThreadPool(THREADS, Thread.ofPlatform().daemon().name("chunks").factory());
  private final ThreadLocal<Staging> staging;

  public Copiers(Gpu gpu) {
    staging = ThreadLocal.withInitial(() -> new Staging(gpu));
  }

  public CompletableFuture<Void> load(Saved saved, Side side, long address, Contents contents) {
    List<CompletableFuture<String>> loads = new ArrayList<>();
    long offset = 0;
    for (String key : contents.keys()) {
      long target = address + offset;
      long length = Math.min(Chunks.BYTES, contents.size() - offset);
      loads.add(
          run(
              own -> {
                saved.read(key, Staging.view(side == Side.HOST ? target : own.address(), length));
                if (side == Side.DEVICE) {
                  own.upload(target, length);
                }
                return key;
              }));
      offset += Chunks.BYTES;
    }
    return CompletableFuture.allOf(loads.toArray(CompletableFuture[]::new));
  }

  <T> CompletableFuture<T> run(Function<Staging, T> work) {
    return CompletableFuture.supplyAsync(() -> work.apply(staging.get()), threads);
  }
}
