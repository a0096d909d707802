package dev.yonder.worker.checkpoint;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.worker.checkpoint.AddressScan.Target;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.List;
import org.junit.jupiter.api.Test;

class AddressScanTest {
  private final AddressScan scan =
      new AddressScan(List.of(new Target("low", 0x1000, 8), new Target("high", 0x3000, 24)));

  @Test
  void aWordThatPointsIntoATargetIsFoundEvenAtTheEnd() {
    assertThatThrownBy(() -> require(0, 0, 0x3017)).hasMessageContaining("the address of high");
    assertThatThrownBy(() -> require(0x1000)).hasMessageContaining("the address of low");
  }

  @Test
  void wordsBesideAndBetweenTheTargetsPass() {
    assertThatCode(() -> require(0, -1, 0xfff, 0x1008, 0x2000, 0x3018, Long.MIN_VALUE + 0x1000))
        .doesNotThrowAnyException();
  }

  private void require(long... words) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment memory = arena.allocateFrom(JAVA_LONG, words);
      scan.require(memory.address(), memory.byteSize());
    }
  }
}
