package dev.yonder.worker.execute;

import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class ActivityTest {
  private final List<String> reports = new ArrayList<>();
  private long nowNs;
  private final Activity activity =
      new Activity(
          Optional.of(Duration.ofMinutes(30)), event -> reports.add(event.type()), () -> nowNs);

  @Test
  void aProgramIsIdleAfterTheLimitAndBusyAtItsNextCall() {
    pass(29);
    assertThat(reports).isEmpty();

    pass(1);
    pass(1);
    activity.note(64, false);
    pass(0);
    assertThat(reports).containsExactly("idle", "busy");
  }

  @Test
  void waitingForALongKernelIsNotIdleness() {
    activity.note(64, true);
    pass(40);
    pass(40);

    assertThat(reports).isEmpty();
  }

  private void pass(int minutes) {
    nowNs += Duration.ofMinutes(minutes).toNanos();
    activity.tick();
  }
}
