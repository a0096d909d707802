package dev.yonder.cli.common;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.sdk.ServerAddress;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import picocli.CommandLine;

class ServerOptionTest {
  @Test
  void prefersTheOptionThenYondersVariableThenThePeers() {
    ServerOption given = CommandLine.populateCommand(new ServerOption(), "--server", "option:1");
    ServerOption absent = new ServerOption();
    Map<String, String> both = Map.of("YONDER_SERVER", "yonder:2", "LUPINE_SERVER", "lupine");

    assertThat(given.addresses(both)).contains(List.of(new ServerAddress("option", 1)));
    assertThat(absent.addresses(both)).contains(List.of(new ServerAddress("yonder", 2)));
    assertThat(absent.addresses(Map.of("YONDER_SERVER", "", "SCUDA_SERVER", "scuda")))
        .contains(List.of(new ServerAddress("scuda", 14833)));
    assertThat(absent.addresses(Map.of())).isEmpty();
  }
}
