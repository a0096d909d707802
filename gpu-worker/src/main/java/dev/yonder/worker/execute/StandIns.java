package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;

/**
 * Memory for the frames of a checkpoint that name some which has since been freed, such as those of
 * a node that was later given other addresses. The driver must take them, but they will not run. It
 * lasts as long as the restore. For the executing thread.
 */
final class StandIns implements AutoCloseable {
  private static final int PAGE_BYTES = 4096;

  private record Span(long address, long size) implements Ranges.Range {}

  private final DeviceMemory memory;
  private final Mirrors mirrors;
  private final AddressRange range;
  private final Ranges<Span> backed = new Ranges<>();
  private final Ranges<Span> pinned = new Ranges<>();

  StandIns(DeviceMemory memory, Mirrors mirrors, AddressRange range) {
    this.memory = memory;
    this.mirrors = mirrors;
    this.range = range;
    memory.useStandIns(this);
  }

  /** The address to give to the driver, or 0 if the range was never the client's. */
  long cover(long address, long size) {
    if (range.isDevice(address, size)) {
      back(address, size);
      return address;
    }
    return range.isHost(address, size)
        ? pin(address % PAGE_BYTES + size) + address % PAGE_BYTES
        : 0;
  }

  /** Makes room for a mapping that is still live. */
  void vacate(long address, long size) {
    for (Span span; (span = backed.firstOverlapping(address, size)) != null; ) {
      backed.remove(span);
      memory.yoUnback(span.address);
    }
  }

  @Override
  public void close() {
    memory.useStandIns(null);
    vacate(range.base(), range.deviceBytes());
    pinned.all().forEach(span -> mirrors.yoUnpin(span.address));
  }

  /** At the same addresses, since the program may map something there again. */
  private void back(long address, long size) {
    long granule = DeviceMemory.GRANULE_BYTES;
    for (long start = address & -granule, end; start < address + size; start = end) {
      end = start + granule;
      if (!memory.isMapped(start, 1)) {
        while (end < address + size && !memory.isMapped(end, 1)) {
          end += granule;
        }
        check(memory.yoBack(start, end - start));
        backed.add(new Span(start, end - start));
      }
    }
  }

  /** At the end of the range, since part of the old place may be in use. */
  private long pin(long bytes) {
    long size = Math.ceilDiv(Math.max(bytes, 1), PAGE_BYTES) * PAGE_BYTES;
    long end = range.hostBase() + range.hostBytes();
    for (Span span : pinned.all()) {
      if (span.size >= size) {
        return span.address;
      }
      end = Math.min(end, span.address);
    }
    check(mirrors.yoPin(end - size, size));
    pinned.add(new Span(end - size, size));
    return end - size;
  }
}
