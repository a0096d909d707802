package dev.yonder.cli.cluster;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class ServiceProcessTest {
  @TempDir Path folder;

  @Test
  void asksAServiceToStopBeforeKillingIt() throws Exception {
    ServiceProcess service = startReady("trap 'exit 3' TERM");

    service.stop().get();

    assertThat(service.onExit().get()).contains("exited with status 3");
  }

  @Test
  void killsAServiceThatWillNotStop() throws Exception {
    ServiceProcess service = startReady("trap '' TERM");

    service.stop().get();

    assertThat(service.onExit().get()).contains("exited with status 137");
  }

  @Test
  void showsWhyAServiceDiedWhileStarting() throws Exception {
    ServiceProcess service = start("echo 'the port is taken'; printf '\\tat a.Frame\\n'; exit 2");
    service.onExit().get();

    assertThatThrownBy(service::isReady)
        .hasMessage("fake exited with status 2 while starting. Its log ends:\n  the port is taken");
  }

  private ServiceProcess startReady(String preparation) throws Exception {
    ServiceProcess service = start(preparation + "; : >\"$0\"; while :; do sleep 0.1; done");
    while (!service.isReady()) {
      Thread.sleep(10);
    }
    return service;
  }

  private ServiceProcess start(String script) throws IOException {
    Path ready = folder.resolve("ready");
    List<String> command = List.of("sh", "-c", script, ready.toString());
    return ServiceProcess.start("fake", command, System.getenv(), folder.resolve("log"), ready);
  }
}
