package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.Waits;
import java.util.List;
import org.junit.jupiter.api.Test;

/** A lease that makes no call is suspended with nobody asking. */
class IdleLeaseTest {
  @Test
  void anIdleLeaseGivesItsGpuBackAndItsNextCallTakesItAgain() {
    try (Running run =
        Checkout.yonder(
                "run",
                "--simulate",
                "--",
                "sh",
                "-c",
                "echo $YONDER_SERVER $YONDER_TOKEN; exec \"$0\"",
                Programs.holder())
            .with("YONDER_GATEWAY_IDLETIMEOUT", "1s")
            .start()) {
      List<String> access = List.of(run.awaitOutput("holding\n").output().split("\\s", -1));
      Command status =
          Checkout.yonder("status", "--server", access.get(0)).with("YONDER_TOKEN", access.get(1));
      for (int round = 1; round <= 2; round++) {
        String shown =
            Waits.eventually()
                .failFast(run::assertRunning)
                .until(
                    () -> status.run().assertSuccess().output(),
                    text -> text.contains("suspended"));
        assertThat(shown).contains("free").containsPattern("yes +\\d+ +0\n");

        run.send("\n").awaitOutput("ok\n".repeat(round));
      }
      run.finish().assertSuccess();
    }
  }
}
