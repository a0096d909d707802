package dev.yonder.worker.execute;

import static dev.yonder.worker.execute.PatchLines.LINE_BYTES;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.util.Random;
import org.junit.jupiter.api.Test;

class PatchLinesTest {
  @Test
  void aRecordHasExactlyTheChangedBytesOfItsRange() {
    Random random = new Random(1);
    try (Arena arena = Arena.ofConfined()) {
      long record = Native.allocate(arena, PatchLines.RECORD_BYTES);
      long bytes = Native.allocate(arena, LINE_BYTES);
      long shadow = Native.allocate(arena, LINE_BYTES);
      for (int round = 0; round < 2000; round++) {
        long changed = random.nextLong();
        for (int index = 0; index < LINE_BYTES; index++) {
          int flipped = (changed >>> index & 1) == 0 ? 0 : 1 << random.nextInt(Byte.SIZE);
          Native.putByte(bytes + index, (byte) (Native.getByte(shadow + index) ^ flipped));
        }
        int first = round % 2 == 0 ? 0 : random.nextInt(LINE_BYTES);
        int size = round % 2 == 0 ? LINE_BYTES : 1 + random.nextInt(LINE_BYTES - first);
        long range = PatchLines.maskOf(0, first, size);

        PatchLines.record(record, 0, range, bytes, shadow);

        assertThat(Long.bitCount(range)).isEqualTo(size);
        assertThat(Native.getLong(record + 8)).isEqualTo(changed & range);
        assertThat(Native.mismatch(bytes + first, shadow + first, size)).isEqualTo(-1);
      }
    }
  }
}
