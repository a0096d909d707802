package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@Timeout(value = 5, unit = TimeUnit.MINUTES)
class TransportTest {
  private final SimulatedCluster cluster = SimulatedCluster.shared();

  @ParameterizedTest
  @CsvSource({
    "auto, 1, 0, shm",
    "shm, 1, 1, shm",
    "tcp, 1, 1, tcp",
    "tcp, 3, 0, tcp",
    "tcp, 3, 1, tcp"
  })
  void bulkCopiesAreRightWhileConnectionsBreak(
      String transport, int streams, int noJournal, String named) {
    Result result =
        copies(24, 1, "cut")
            .with("YONDER_TRANSPORT", transport)
            .with("YONDER_STREAMS", streams)
            .with("YONDER_NO_JOURNAL", noJournal)
            .run();

    assertThat(result.assertSuccess().output()).isEqualTo("all bytes are right\n");
    assertThat(result.errors()).contains("over " + named);
  }

  @ParameterizedTest
  @CsvSource({"tcp, 0, 'over tcp with 3 bulk streams, direct'", "auto, 1, 'over tcp, relayed'"})
  void onlyADirectConnectionGetsBulkStreams(String transport, int relay, String statistics) {
    Result result =
        copies(2, 1)
            .with("YONDER_TRANSPORT", transport)
            .with("YONDER_STREAMS", 3)
            .with("YONDER_RELAY", relay)
            .run();

    assertThat(result.assertSuccess().errors()).contains(statistics);
  }

  @Test
  void pinnedMemoryTravelsUnlessItIsOnOneMachineWithNoJournal() {
    // Of six round trips, two start in each kind of memory. Each is 1 MiB or more.
    long journaled = bytesSent(copies(2, 1));
    long unjournaled = bytesSent(copies(2, 1).with("YONDER_NO_JOURNAL", 1));

    assertThat(journaled - unjournaled).isBetween(2_000_000L, 4_200_000L);
  }

  @Test
  void settingsThatCannotBeMetAreRefusedWithTheReason() {
    Result relayed = copies(1, 1).with("YONDER_TRANSPORT", "shm").with("YONDER_RELAY", 1).run();
    Result many = copies(1, 1).with("YONDER_STREAMS", 17).run();

    assertThat(relayed.assertStatus(1).errors()).contains("shm cannot be had", "--relay");
    assertThat(many.assertStatus(1).errors()).contains("YONDER_STREAMS is \"17\"", "1 to 16");
  }

  private static long bytesSent(Command command) {
    String errors = command.run().assertSuccess().errors();
    return Long.parseLong(errors.replaceFirst("(?s).*bytes: (\\d+) sent.*", "$1"));
  }

  private Command copies(Object... arguments) {
    return cluster
        .program(Programs.driver("bulk_copies.cpp"))
        .arguments(arguments)
        .with("YONDER_STATS", 1);
  }
}
