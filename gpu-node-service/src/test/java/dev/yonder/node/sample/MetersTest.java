package dev.yonder.node.sample;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.node.client.WorkerOrders.Running;
import dev.yonder.node.inventory.Nvml;
import dev.yonder.protocol.v1.GpuSample;
import java.lang.foreign.MemorySegment;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class MetersTest {
  private static final int NOT_SUPPORTED = 3;

  @Test
  void aCardGivesWhatNvmlAnswersAndTheMemoryOfOnlyTheWorkersAskedFor() {
    GpuSample sample =
        new CardMeter(MetersTest::card, "GPU-1")
            .sample(
                List.of(
                    worker("mine", 7, OptionalLong.empty()),
                    worker("unseen", 9, OptionalLong.empty())));

    assertThat(sample.getLimitsMap())
        .isEqualTo(
            Map.of("MemoryTotal", 800L, "MemoryReserved", 10L, "EccMode", 1L, "EccMode#1", 0L));
    assertThat(sample.getSensorsMap())
        .isEqualTo(
            Map.of(
                "ClockInfo.2",
                2619L,
                "FieldValues.186",
                70_000L,
                "TotalEnergyConsumption",
                1L << 40));
    assertThat(sample.getUsageMap())
        .isEqualTo(Map.of("MemoryUsed", 300L, "UtilizationRates", 97L, "UtilizationRates#1", 40L));
    assertThat(sample.getClientBytesMap()).isEqualTo(Map.of("mine", 200L));
  }

  @Test
  void aCardWithNoNvmlGivesNothing() {
    assertThat(new CardMeter((_, _) -> Nvml.LIBRARY_NOT_FOUND, "GPU-1").sample(List.of()))
        .isEqualTo(GpuSample.getDefaultInstance());
  }

  @Test
  void aSimulatorGivesItsWorkersMemoryAndTheirUseOfAProcessor() {
    AtomicLong nowMs = new AtomicLong();
    Meter meter =
        new SimulatorMeter(
            1000, _ -> Duration.ofMillis(nowMs.get() / 5), () -> Instant.ofEpochMilli(nowMs.get()));
    List<Running> workers =
        List.of(worker("a", 1, OptionalLong.of(30)), worker("silent", 2, OptionalLong.empty()));
    assertThat(meter.sample(workers).getUsageMap()).containsEntry("UtilizationRates", 0L);

    nowMs.set(1000);
    GpuSample sample = meter.sample(workers);

    assertThat(sample.getUsageMap())
        .containsEntry("UtilizationRates", 40L)
        .containsEntry("MemoryUsed", 30L);
    assertThat(sample.getClientBytesMap()).isEqualTo(Map.of("a", 30L));
    assertThat(sample.getSensorsMap()).isEmpty();
  }

  private static Running worker(String client, long pid, OptionalLong bytes) {
    return new Running(client, pid, () -> CompletableFuture.completedFuture(bytes));
  }

  /** A card that answers one call of each shape, in the layouts of nvml.h. */
  private static int card(String function, Object... arguments) {
    MemorySegment last = (MemorySegment) arguments[arguments.length - 1];
    switch (function) {
      case "nvmlDeviceGetHandleByUUID" -> last.set(JAVA_LONG, 0, 1);
      case "nvmlDeviceGetTotalEnergyConsumption" -> last.set(JAVA_LONG, 0, 1L << 40);
      case "nvmlDeviceGetEccMode" -> ((MemorySegment) arguments[1]).set(JAVA_INT, 0, 1);
      case "nvmlDeviceGetUtilizationRates" ->
          last.copyFrom(MemorySegment.ofArray(new int[] {97, 40}));
      case "nvmlDeviceGetClockInfo" -> {
        last.set(JAVA_INT, 0, 2619);
        return arguments[1].equals(2) ? Nvml.SUCCESS : NOT_SUPPORTED;
      }
      case "nvmlDeviceGetMemoryInfo_v2" -> {
        assertThat(last.get(JAVA_INT, 0)).isEqualTo(0x02000028);
        last.asSlice(8).copyFrom(MemorySegment.ofArray(new long[] {800, 10, 490, 300}));
      }
      case "nvmlDeviceGetFieldValues" -> {
        int result = last.get(JAVA_INT, 0) == 186 ? Nvml.SUCCESS : NOT_SUPPORTED;
        last.asSlice(24).copyFrom(MemorySegment.ofArray(new int[] {1, result, 70_000, -1}));
      }
      case "nvmlDeviceGetComputeRunningProcesses_v3" -> {
        ((MemorySegment) arguments[1]).set(JAVA_INT, 0, 2);
        last.copyFrom(MemorySegment.ofArray(new long[] {8, 100, -1, 7, 200, -1}));
      }
      default -> {
        return NOT_SUPPORTED;
      }
    }
    return Nvml.SUCCESS;
  }
}
