package dev.yonder.worker.execute;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.StandardStreams;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;

/**
 * Passes on what the driver wrote for a kernel: its printf to standard output, and a failed
 * assertion to standard error. For the executing thread.
 */
final class DeviceOutput {
  private static final int CHUNK_BYTES = 64 << 10;

  private final NoticeWriter notices;
  private final int file;
  private final long buffer;
  private long offset;
  private int errorFile = -1;
  private long errorOffset;

  DeviceOutput(Arena arena, NoticeWriter notices, int file) {
    this.notices = notices;
    this.file = file;
    buffer = Native.allocate(arena, CHUNK_BYTES);
  }

  static String text(long address, int length) {
    return new String(
        MemorySegment.ofAddress(address).reinterpret(length).toArray(JAVA_BYTE), ISO_8859_1);
  }

  void takeErrorsFrom(int descriptor) {
    errorFile = descriptor;
  }

  void forward(Recollection recollection) {
    boolean known = !recollection.isOpen();
    boolean repeating = !known || !recollection.printed.isEmpty();
    for (int count; (count = StandardStreams.take(file, offset, buffer, CHUNK_BYTES)) > 0; ) {
      offset += count;
      if (repeating) {
        recollection.printed.noteReplayed(text(buffer, count));
      } else {
        notices.add(Notice.OUTPUT, 0, 0, buffer, count);
      }
    }
    if (repeating && known) {
      send(recollection.printed.takeNew().getBytes(ISO_8859_1));
    }
  }

  /** After a fault. */
  void forwardErrors() {
    for (int count;
        (count = StandardStreams.take(errorFile, errorOffset, buffer, CHUNK_BYTES)) > 0; ) {
      errorOffset += count;
      notices.add(Notice.OUTPUT, 1, 0, buffer, count);
    }
  }

  private void send(byte[] bytes) {
    MemorySegment target = MemorySegment.ofAddress(buffer).reinterpret(CHUNK_BYTES);
    for (int start = 0; start < bytes.length; start += CHUNK_BYTES) {
      int count = Math.min(CHUNK_BYTES, bytes.length - start);
      MemorySegment.copy(bytes, start, target, JAVA_BYTE, 0, count);
      notices.add(Notice.OUTPUT, 0, 0, buffer, count);
    }
  }
}
