package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_OUT_OF_MEMORY;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.stream.MalformedFrameException;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Libc;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;

/**
 * The client's pinned memory, at the same addresses. A mirror that kernels can reach is exposed: it
 * has a shadow of what the client last knew, and the differences travel as patches, made of lines:
 *
 * <pre>
 *  0         8                       16
 *  +---------+-----------------------+----------+
 *  | address | mask of changed bytes | 64 bytes |
 *  +---------+-----------------------+----------+
 * </pre>
 *
 * Thread-safe. The lock is never held over a driver call, which might wait for a callback.
 */
final class Mirrors implements Dispatcher.MirrorsCalls {
  private static final int PAGE_BYTES = 4096;
  private static final int LINE_BYTES = 64;
  private static final int RECORD_BYTES = 16 + LINE_BYTES;
  private static final int PATCH_BYTES = 4096 * RECORD_BYTES;
  private static final int PATCH_WAIT_MS = 1000;
  private static final int MAX_PATCH_WAITS = 600;
  private static final int REGISTER_PORTABLE_AND_MAPPED = 3;

  /** Pinned pages cannot be reclaimed, so one client must not take all of the node's. */
  private static final long PINNED_LIMIT_BYTES = Libc.physicalMemoryBytes() / 2;

  private static final class Mirror implements Ranges.Range {
    private final long address;
    private final long size;
    private long shadow;

    Mirror(long address, long size) {
      this.address = address;
      this.size = size;
    }

    @Override
    public long address() {
      return address;
    }

    @Override
    public long size() {
      return size;
    }
  }

  private final Driver driver;
  private final AddressRange range;
  private final NoticeWriter notices;
  private final long patch;
  private final Ranges<Mirror> mirrors = new Ranges<>();
  private final List<Mirror> exposed = new ArrayList<>();
  private long lastPatch;
  private long pinnedBytes;

  Mirrors(Arena arena, Driver driver, AddressRange range, NoticeWriter notices) {
    this.driver = driver;
    this.range = range;
    this.notices = notices;
    patch = Native.allocate(arena, PATCH_BYTES);
  }

  synchronized boolean holds(long address, long size) {
    return mirrors.holding(address, size) != null;
  }

  @Override
  public int yoPin(long address, long size) {
    synchronized (this) {
      require(size > 0 && (address | size) % PAGE_BYTES == 0);
      require(range.isHost(address, size) && !mirrors.overlaps(address, size));
      if (size > PINNED_LIMIT_BYTES - pinnedBytes) {
        return CUDA_ERROR_OUT_OF_MEMORY;
      }
    }
    int result =
        Libc.commit(address, size)
            ? driver.cuMemHostRegister_v2(address, size, REGISTER_PORTABLE_AND_MAPPED)
            : CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS) {
      Libc.decommit(address, size);
      return result;
    }
    synchronized (this) {
      mirrors.add(new Mirror(address, size));
      pinnedBytes += size;
    }
    return CUDA_SUCCESS;
  }

  @Override
  public int yoUnpin(long address) {
    Mirror mirror;
    synchronized (this) {
      mirror = find(address, 1);
      yoConceal(address);
      mirrors.remove(mirror);
      pinnedBytes -= mirror.size;
    }
    int result = driver.cuMemHostUnregister(mirror.address);
    Libc.decommit(mirror.address, mirror.size);
    return result;
  }

  @Override
  public synchronized int yoHostWrite(long address, long bytes, int length) {
    Mirror mirror = find(address, length);
    Native.copy(bytes, address, length);
    if (mirror.shadow != 0) {
      Native.copy(bytes, mirror.shadow + address - mirror.address, length);
    }
    return CUDA_SUCCESS;
  }

  @Override
  public synchronized int yoExpose(long address) {
    Mirror mirror = find(address, 1);
    require(mirror.shadow == 0);
    mirror.shadow = Libc.map(mirror.size);
    if (mirror.shadow == 0) {
      return CUDA_ERROR_OUT_OF_MEMORY;
    }
    Native.copy(mirror.address, mirror.shadow, mirror.size);
    exposed.add(mirror);
    return CUDA_SUCCESS;
  }

  @Override
  public synchronized int yoConceal(long address) {
    Mirror mirror = find(address, 1);
    if (exposed.remove(mirror)) {
      Libc.unmap(mirror.shadow, mirror.size);
      mirror.shadow = 0;
    }
    return CUDA_SUCCESS;
  }

  /** Patches come on either lane, and some on both. Each is applied once, in order. */
  @Override
  public synchronized int yoPatch(long number, long lines, int length) {
    require(length % RECORD_BYTES == 0);
    awaitPatchesBefore(number);
    if (number <= lastPatch) {
      return CUDA_SUCCESS;
    }
    lastPatch = number;
    notifyAll();
    for (long line = lines; line < lines + length; line += RECORD_BYTES) {
      long address = Native.getLong(line);
      Mirror mirror = find(address, LINE_BYTES);
      apply(line, address);
      if (mirror.shadow != 0) {
        apply(line, mirror.shadow + address - mirror.address);
      }
    }
    return CUDA_SUCCESS;
  }

  /** Takes the client's answer to a fetch. */
  void fetched(long packed, long bytes, int length) {
    yoHostWrite(
        range.hostBase() + (packed & ((1L << AddressRange.HOST_OFFSET_BITS) - 1)), bytes, length);
  }

  /** Sends the bytes of a finished copy into a mirror. */
  synchronized void deliver(Deliveries deliveries, long sequence, long address, int length) {
    Mirror mirror = mirrors.holding(address, length);
    if (mirror == null) {
      return;
    }
    long bytes = address;
    if (mirror.shadow != 0) {
      // The shadow must hold exactly what the client is told.
      bytes = mirror.shadow + address - mirror.address;
      Native.copy(address, bytes, length);
    }
    deliveries.send(sequence, bytes, length);
  }

  /** In a replay: a patch that an earlier worker sent, and so need not be sent again. */
  synchronized void noteClientKnows(long lines, int length) {
    for (long line = lines; line <= lines + length - RECORD_BYTES; line += RECORD_BYTES) {
      Mirror mirror = mirrors.holding(Native.getLong(line), LINE_BYTES);
      if (mirror != null && mirror.shadow != 0) {
        apply(line, mirror.shadow + Native.getLong(line) - mirror.address);
      }
    }
  }

  synchronized List<? extends Ranges.Range> all() {
    return mirrors.all();
  }

  synchronized List<Long> exposedAddresses() {
    return exposed.stream().map(Mirror::address).toList();
  }

  synchronized long lastPatch() {
    return lastPatch;
  }

  synchronized void resumeAfterPatch(long number) {
    lastPatch = number;
  }

  /** Sends what the device has changed in exposed memory. */
  synchronized void sendChanges() {
    int used = 0;
    for (int index = 0; index < exposed.size(); index++) {
      Mirror mirror = exposed.get(index);
      for (long offset = 0; offset < mirror.size; offset += LINE_BYTES) {
        long same =
            Native.mismatch(mirror.address + offset, mirror.shadow + offset, mirror.size - offset);
        if (same < 0) {
          break;
        }
        offset += same & -LINE_BYTES;
        record(patch + used, mirror.address + offset, mirror.shadow + offset);
        used += RECORD_BYTES;
        if (used == PATCH_BYTES) {
          notices.add(Notice.PATCH, 0, 0, patch, used);
          used = 0;
        }
      }
    }
    if (used > 0) {
      notices.add(Notice.PATCH, 0, 0, patch, used);
    }
  }

  /** Missing ones are on their way in the other lane, which is always read. */
  private void awaitPatchesBefore(long number) {
    try {
      for (int waits = 0; number - 1 > lastPatch; waits++) {
        if (waits == MAX_PATCH_WAITS) {
          throw new MalformedFrameException("patch " + (lastPatch + 1) + " never came");
        }
        long before = lastPatch;
        wait(PATCH_WAIT_MS);
        waits = lastPatch == before ? waits : 0;
      }
    } catch (InterruptedException e) {
      throw new IllegalStateException("nothing interrupts a worker's threads", e);
    }
  }

  /** A kernel may be writing the line, so it is read once, into the record. */
  private static void record(long line, long address, long shadow) {
    Native.copy(address, line + 16, LINE_BYTES);
    long mask = 0;
    for (int index = 0; index < LINE_BYTES; index++) {
      if (Native.getByte(line + 16 + index) != Native.getByte(shadow + index)) {
        mask |= 1L << index;
      }
    }
    Native.putLong(line, address);
    Native.putLong(line + 8, mask);
    Native.copy(line + 16, shadow, LINE_BYTES);
  }

  private static void apply(long line, long destination) {
    if (Native.getLong(line + 8) == -1) {
      Native.copy(line + 16, destination, LINE_BYTES);
      return;
    }
    for (long mask = Native.getLong(line + 8); mask != 0; mask &= mask - 1) {
      int index = Long.numberOfTrailingZeros(mask);
      Native.putByte(destination + index, Native.getByte(line + 16 + index));
    }
  }

  private Mirror find(long address, long size) {
    Mirror mirror = mirrors.holding(address, size);
    if (mirror == null) {
      throw new CudaException(CUDA_ERROR_INVALID_VALUE);
    }
    return mirror;
  }
}
