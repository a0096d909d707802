package dev.yonder.worker.execute;

import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Libc;
import java.lang.foreign.Arena;

/** Passes on what the driver wrote to standard output for a kernel's printf. For one thread. */
final class DeviceOutput {
  private static final int CHUNK_BYTES = 64 << 10;

  private final NoticeWriter notices;
  private final int file;
  private final long buffer;
  private long offset;

  /** What earlier workers had printed up to the checkpoint, and in all. */
  private long before;

  private long printed;

  DeviceOutput(Arena arena, NoticeWriter notices, int file) {
    this.notices = notices;
    this.file = file;
    buffer = Native.allocate(arena, CHUNK_BYTES);
  }

  void forward() {
    for (int count; (count = Libc.takeOutput(file, offset, buffer, CHUNK_BYTES)) > 0; ) {
      int repeated = Math.clamp(printed - total(), 0, count);
      offset += count;
      if (repeated < count) {
        notices.add(Notice.OUTPUT, 0, 0, buffer + repeated, count - repeated);
      }
    }
  }

  long total() {
    return before + offset;
  }

  void resumeAt(long total) {
    before = total;
  }

  void skipUpTo(long total) {
    printed = total;
  }
}
