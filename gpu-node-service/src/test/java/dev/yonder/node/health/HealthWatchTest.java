package dev.yonder.node.health;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.node.inventory.Nvml;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class HealthWatchTest {
  private static final int NOT_SUPPORTED = 3;

  private int result = Nvml.SUCCESS;
  private long errors = 5;
  private int remapFailed;
  private boolean warm;
  private boolean inUse;
  private long failures;

  @AutoClose
  private final HealthWatch watch =
      new HealthWatch(
          Map.of(
              "card",
              new CardCheck(this::nvml, "card"),
              "probed",
              new ProbeCheck(() -> warm, () -> failures, () -> inUse)));

  @Test
  void onlyNewMemoryErrorsCountAndTheyAreNotForgotten() {
    assertThat(problems()).isEmpty();
    errors = 7;
    assertThat(problems()).containsExactly(Map.entry("card", "uncorrected memory errors: 2"));
    errors = 0;
    assertThat(problems()).containsKey("card");
  }

  @Test
  void aCardThatCannotSayIsHealthyAndOneThatIsLostIsNot() {
    result = NOT_SUPPORTED;
    assertThat(problems()).isEmpty();
    result = 15;
    assertThat(problems().get("card")).contains("fallen off the bus");
  }

  @Test
  void aRowThatCouldNotBeRemappedIsAProblem() {
    remapFailed = 1;
    assertThat(problems().get("card")).contains("remapped");
  }

  @Test
  void threeFailedStartsOnAnUnusedGpuCountUntilOneSucceeds() {
    inUse = true;
    failures = 9;
    assertThat(problems()).isEmpty();
    inUse = false;
    failures = 11;
    assertThat(problems()).isEmpty();
    failures = 12;
    assertThat(problems()).containsOnlyKeys("probed");
    warm = true;
    assertThat(problems()).isEmpty();
  }

  private Map<String, String> problems() {
    watch.check();
    return watch.problems();
  }

  private int nvml(String function, Object... arguments) {
    MemorySegment last = (MemorySegment) arguments[arguments.length - 1];
    switch (function) {
      case "nvmlDeviceGetTotalEccErrors" -> last.set(JAVA_LONG, 0, errors);
      case "nvmlDeviceGetRemappedRows" -> last.set(JAVA_INT, 0, remapFailed);
      default -> {
        return Nvml.SUCCESS;
      }
    }
    return result;
  }
}
