package dev.yonder.simulator.memory;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.LongFunction;

/** The device's physical memory, and how much of it is left. Safe for any thread. */
public final class Capacity implements AutoCloseable {
  private final Set<Backing> live = new HashSet<>();
  private long freeBytes;

  public Capacity(long totalBytes) {
    freeBytes = totalBytes;
  }

  public synchronized long freeBytes() {
    return freeBytes;
  }

  Backing allocate(long size) {
    return allocate(size, Backing::new);
  }

  /** In a file, which another process can map. */
  Backing allocateMapped(long size) {
    return allocate(size, Backing::inNewFile);
  }

  private synchronized Backing allocate(long size, LongFunction<Backing> make) {
    DriverException.require(size >= 0 && size <= freeBytes, Result.OUT_OF_MEMORY);
    Backing backing = make.apply(size);
    live.add(backing);
    freeBytes -= size;
    return backing;
  }

  synchronized void free(Backing backing) {
    if (live.remove(backing)) {
      freeBytes += backing.bytes().byteSize();
    }
    backing.close();
  }

  @Override
  public synchronized void close() {
    List.copyOf(live).forEach(this::free);
  }
}
