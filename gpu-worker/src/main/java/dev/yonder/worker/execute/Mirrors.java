package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_OUT_OF_MEMORY;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;
import static dev.yonder.worker.execute.PatchLines.LINE_BYTES;
import static dev.yonder.worker.execute.PatchLines.RECORD_BYTES;

import dev.yonder.protocol.control.SharedFile;
import dev.yonder.protocol.stream.MalformedFrameException;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Libc;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The client's pinned, registered and managed memory. A mirror that kernels can reach is exposed:
 * it has a shadow of what the client last knew, and the differences travel as {@link PatchLines}.
 * Thread-safe. The lock is never held over a driver call, which might wait for a callback.
 */
final class Mirrors implements Dispatcher.MirrorsCalls {
  static final int REGISTER_PORTABLE_AND_MAPPED = 3;

  private static final int PAGE_BYTES = 4096;
  private static final long BLOCK_BYTES = 1 << 20;
  private static final long PARALLEL_BYTES = 16 << 20;
  private static final int PATCH_BYTES = 4096 * RECORD_BYTES;
  private static final int PATCH_WAIT_MS = 1000;
  private static final int MAX_PATCH_WAITS = 600;

  /** Pinned pages cannot be reclaimed, so one client must not take all of the node's. */
  private static final long PINNED_LIMIT_BYTES = Libc.physicalMemoryBytes() / 2;

  private final Driver driver;
  private final AddressRange range;
  private final NoticeWriter notices;
  private final long patch;
  private final Ranges<Mirror> mirrors = new Ranges<>();
  private final List<Mirror> exposed = new ArrayList<>();
  private int patchLength;
  private long lastPatch;
  private long pinnedBytes;

  /** The executing thread's. The file of {@link SharedPages}, once any mirror lies in it. */
  private @Nullable SharedFile shared;

  Mirrors(Arena arena, Driver driver, AddressRange range, NoticeWriter notices) {
    this.driver = driver;
    this.range = range;
    this.notices = notices;
    patch = Native.allocate(arena, PATCH_BYTES);
  }

  synchronized boolean holds(long address, long size) {
    Mirror mirror = mirrors.holding(address, size);
    return mirror != null && !mirror.isVariable();
  }

  /** Where a mirrored range's bytes are, or 0 if the range is not mirrored. */
  synchronized long locate(long address, long size) {
    Mirror mirror = mirrors.holding(address, size);
    return mirror == null ? 0 : mirror.bytesAt(address);
  }

  /** The same, but also 0 where the bytes might be compared with a shadow at any time. */
  synchronized long locateUnexposed(long address, long size) {
    Mirror mirror = mirrors.holding(address, size);
    return mirror == null || mirror.isExposed() ? 0 : mirror.bytesAt(address);
  }

  @Override
  public int yoPin(long address, long size) {
    return pin(address, size, null);
  }

  /** Makes a mirror of private pages, or of the file's. */
  int pin(long address, long size, @Nullable SharedFile file) {
    synchronized (this) {
      require(size > 0 && (address | size) % PAGE_BYTES == 0);
      require(range.isHost(address, size) && !mirrors.overlaps(address, size));
      if (size > PINNED_LIMIT_BYTES - pinnedBytes) {
        return CUDA_ERROR_OUT_OF_MEMORY;
      }
    }
    int result =
        commit(address, size, file)
            ? driver.cuMemHostRegister_v2(address, size, REGISTER_PORTABLE_AND_MAPPED)
            : CUDA_ERROR_OUT_OF_MEMORY;
    if (result != CUDA_SUCCESS) {
      decommit(address, size);
      return result;
    }
    synchronized (this) {
      mirrors.add(new Mirror(address, size, address));
      pinnedBytes += size;
    }
    return CUDA_SUCCESS;
  }

  @Override
  public int yoUnpin(long address) {
    Mirror mirror;
    synchronized (this) {
      mirror = find(address, 1);
      require(!mirror.isVariable());
      yoConceal(address);
      mirrors.remove(mirror);
      pinnedBytes -= mirror.size();
    }
    notices.reclaim(mirror.address(), mirror.size());
    int result = driver.cuMemHostUnregister(mirror.address());
    decommit(mirror.address(), mirror.size());
    return result;
  }

  private boolean commit(long address, long size, @Nullable SharedFile file) {
    if (file == null) {
      return Libc.commit(address, size);
    }
    shared = file;
    try {
      return file.map(address, address - range.hostBase(), size) == address;
    } catch (IOException _) {
      return false;
    }
  }

  private void decommit(long address, long size) {
    Libc.decommit(address, size);
    if (shared != null) {
      shared.discard(address - range.hostBase(), size);
    }
  }

  /** The client takes a new variable to be all zeros. It is sent the rest, if it is to be. */
  synchronized void addVariable(long address, long size, long bytes, boolean send) {
    require(size > 0 && range.isHost(address, size) && !mirrors.overlaps(address, size));
    Mirror mirror = new Mirror(address, size, bytes);
    check(mirror.makeShadow() ? CUDA_SUCCESS : CUDA_ERROR_OUT_OF_MEMORY);
    mirrors.add(mirror);
    exposed.add(mirror);
    if (send) {
      addChanges(mirror, address, address + size);
      flushPatch();
    }
  }

  synchronized void removeVariable(long address) {
    yoConceal(address);
    mirrors.remove(find(address, 1));
  }

  @Override
  public synchronized int yoHostWrite(long address, long bytes, int length) {
    Mirror mirror = find(address, length);
    if (bytes != mirror.bytesAt(address)) {
      Native.copy(bytes, mirror.bytesAt(address), length);
    }
    if (mirror.isExposed()) {
      Native.copy(bytes, mirror.shadowAt(address), length);
    }
    return CUDA_SUCCESS;
  }

  /** From now on the client is taken to have what the mirror has now. */
  @Override
  public synchronized int yoExpose(long address) {
    Mirror mirror = find(address, 1);
    if (!mirror.isExposed()) {
      if (!mirror.makeShadow()) {
        return CUDA_ERROR_OUT_OF_MEMORY;
      }
      exposed.add(mirror);
    }
    long start = mirror.address();
    notices.reclaim(mirror.bytesAt(start), mirror.size());
    Native.copy(mirror.bytesAt(start), mirror.shadowAt(start), mirror.size());
    return CUDA_SUCCESS;
  }

  @Override
  public synchronized int yoConceal(long address) {
    Mirror mirror = find(address, 1);
    if (exposed.remove(mirror)) {
      mirror.dropShadow();
    }
    return CUDA_SUCCESS;
  }

  /** Patches come on either lane, and some on both. Each is applied once, in order. */
  @Override
  public int yoPatch(long number, long lines, int length) {
    return patch(number, lines, length, false);
  }

  /** Whether every line of a patch has its mirror. */
  synchronized boolean holdsLines(long lines, int length) {
    for (long line = lines; line <= lines + length - RECORD_BYTES; line += RECORD_BYTES) {
      if (mirrorOf(line) == null) {
        return false;
      }
    }
    return true;
  }

  synchronized int patch(long number, long lines, int length, boolean mayBeFreed) {
    require(length % RECORD_BYTES == 0);
    awaitPatchesBefore(number);
    if (number <= lastPatch) {
      return CUDA_SUCCESS;
    }
    lastPatch = number;
    notifyAll();
    for (long line = lines; line < lines + length; line += RECORD_BYTES) {
      Mirror mirror = mirrorOf(line);
      if (mirror != null) {
        mirror.apply(line);
      } else if (!mayBeFreed) {
        throw new CudaException(CUDA_ERROR_INVALID_VALUE);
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
    long bytes = mirror.bytesAt(address);
    if (mirror.isExposed()) {
      // The shadow must hold exactly what the client is told.
      Native.copy(bytes, mirror.shadowAt(address), length);
      bytes = mirror.shadowAt(address);
    }
    // Only a later copy can change an unexposed mirror before the client has these bytes, and a
    // program cannot tell how far such a copy has got.
    deliveries.send(sequence, bytes, length, !mirror.isExposed());
  }

  /** In a replay: a patch that an earlier worker sent, and so need not be sent again. */
  synchronized void noteClientKnows(long lines, int length) {
    for (long line = lines; line <= lines + length - RECORD_BYTES; line += RECORD_BYTES) {
      Mirror mirror = mirrorOf(line);
      if (mirror != null) {
        mirror.applyToShadow(line);
      }
    }
  }

  /** Those that {@link #yoPin} made. */
  synchronized List<? extends Ranges.Range> all() {
    return mirrors.all().stream().filter(mirror -> !mirror.isVariable()).toList();
  }

  synchronized List<? extends Ranges.Range> variables() {
    return mirrors.all().stream().filter(Mirror::isVariable).toList();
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
    for (int index = 0; index < exposed.size(); index++) {
      Mirror mirror = exposed.get(index);
      if (mirror.size() < PARALLEL_BYTES) {
        addChanges(mirror, mirror.address(), mirror.address() + mirror.size());
      } else {
        addChangesInParallel(mirror);
      }
    }
    flushPatch();
  }

  /** Nothing tells which pages a device wrote, and one core takes 100 ms for each GiB. */
  private void addChangesInParallel(Mirror mirror) {
    long end = mirror.address() + mirror.size();
    long[] changed =
        LongStream.range(0, Math.ceilDiv(mirror.size(), BLOCK_BYTES))
            .parallel()
            .map(block -> mirror.address() + block * BLOCK_BYTES)
            .filter(from -> mirror.mismatch(from, Math.min(from + BLOCK_BYTES, end)) >= 0)
            .toArray();
    for (long from : changed) {
      addChanges(mirror, from, Math.min(from + BLOCK_BYTES, end));
    }
  }

  private void addChanges(Mirror mirror, long from, long to) {
    for (long next = from, same; next < to && (same = mirror.mismatch(next, to)) >= 0; ) {
      long line = (next + same) & -LINE_BYTES;
      mirror.record(patch + patchLength, line);
      patchLength += RECORD_BYTES;
      if (patchLength == PATCH_BYTES) {
        flushPatch();
      }
      next = line + LINE_BYTES;
    }
  }

  private void flushPatch() {
    int length = patchLength;
    patchLength = 0;
    if (length > 0) {
      notices.add(Notice.PATCH, 0, 0, patch, length);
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

  private @Nullable Mirror mirrorOf(long record) {
    long line = PatchLines.address(record);
    return line % LINE_BYTES == 0 && range.isHost(line, LINE_BYTES)
        ? mirrors.firstOverlapping(line, LINE_BYTES)
        : null;
  }

  private Mirror find(long address, long size) {
    Mirror mirror = mirrors.holding(address, size);
    if (mirror == null) {
      throw new CudaException(CUDA_ERROR_INVALID_VALUE);
    }
    return mirror;
  }
}
