package dev.yonder.worker.execute;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(value = 120, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class RehearsalTest {
  @Test
  void everyFrameOfEveryStepSucceeds() {
    assertThat(Rehearsal.run(300, () -> false)).isEqualTo(300);
  }

  @Test
  void itEndsWhenItIsCalledOff() {
    AtomicInteger asked = new AtomicInteger();

    assertThat(Rehearsal.run(300, () -> asked.incrementAndGet() > 5)).isEqualTo(5);
  }
}
