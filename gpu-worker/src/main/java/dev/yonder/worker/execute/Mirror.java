package dev.yonder.worker.execute;

import static dev.yonder.worker.execute.PatchLines.LINE_BYTES;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Libc;

/**
 * The worker's copy of some host memory. Its bytes lie at its address, unless they are those of a
 * managed variable, which the driver placed, or of a mapping. Both count as variables here. Guarded
 * by the lock of {@link Mirrors}.
 */
final class Mirror implements Ranges.Range {
  private final long address;
  private final long size;
  private final long bytes;

  /** Whole lines of what the client last knew, while the mirror is exposed; and else 0. */
  private long shadow;

  Mirror(long address, long size, long bytes) {
    this.address = address;
    this.size = size;
    this.bytes = bytes;
  }

  @Override
  public long address() {
    return address;
  }

  @Override
  public long size() {
    return size;
  }

  boolean isVariable() {
    return bytes != address;
  }

  boolean isExposed() {
    return shadow != 0;
  }

  long bytesAt(long at) {
    return bytes + at - address;
  }

  long shadowAt(long at) {
    return shadow + at - (address & -LINE_BYTES);
  }

  /** The shadow starts as zeros. False if there is no memory for it. */
  boolean makeShadow() {
    shadow = Libc.map(size + 2 * LINE_BYTES);
    return shadow != 0;
  }

  void dropShadow() {
    Libc.unmap(shadow, size + 2 * LINE_BYTES);
    shadow = 0;
  }

  /** The offset of the first byte of a range that differs from its shadow, or -1. */
  long mismatch(long from, long to) {
    return Native.mismatch(bytesAt(from), shadowAt(from), to - from);
  }

  void record(long record, long line) {
    PatchLines.record(record, line, maskOf(line), bytesAt(line), shadowAt(line));
  }

  void apply(long record) {
    long line = PatchLines.address(record);
    PatchLines.apply(record, maskOf(line), bytesAt(line));
    applyToShadow(record);
  }

  void applyToShadow(long record) {
    long line = PatchLines.address(record);
    if (isExposed()) {
      PatchLines.apply(record, maskOf(line), shadowAt(line));
    }
  }

  private long maskOf(long line) {
    return PatchLines.maskOf(line, address, size);
  }
}
