package dev.yonder.worker.execute;

import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Libc;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Cleaner;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of a module or library. They are kept while it is loaded, since lazy loading reads them
 * later. One that a checkpoint or a graph may need is left to the garbage collector instead.
 */
final class Image {
  /** Zeros after an image end its text, and hold the wrapper that is made for it. */
  private static final int SLACK_BYTES = 1 << 20;

  private static final Cleaner CLEANER = Cleaner.create();

  /** A global as this worker's driver has placed it. */
  record Variable(String name, long address, long size) {}

  final long address;
  final long size;

  /** These are found as checkpoints need them. */
  volatile @Nullable Set<String> globalNames;

  /** Whether a global starts as the address of another. */
  volatile boolean initialisesAddresses;

  volatile @Nullable Contents stored;
  @Nullable List<Variable> variables;

  private final Cleaner.Cleanable memory;
  private boolean outlivesItsModule;

  Image(long size) {
    long mapped = Libc.map(size + SLACK_BYTES);
    if (mapped == 0) {
      throw new CudaException(Results.CUDA_ERROR_OUT_OF_MEMORY);
    }
    this.address = mapped;
    this.size = size;
    memory = CLEANER.register(this, () -> Libc.unmap(mapped, size + SLACK_BYTES));
  }

  MemorySegment bytes() {
    return MemorySegment.ofAddress(address).reinterpret(size);
  }

  void outliveItsModule() {
    outlivesItsModule = true;
  }

  void release() {
    if (!outlivesItsModule) {
      memory.clean();
    }
  }
}
