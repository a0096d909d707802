package dev.yonder.cli.inspect;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.protocol.v1.Lease;
import dev.yonder.protocol.v1.Worker;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class ClusterTablesTest {
  @Test
  void alignsALeaseAndKeepsControlCharactersFromTheTerminal() {
    Lease lease =
        Lease.newBuilder()
            .setId("l1")
            .setName("a\n\u001b[2J%s")
            .setState("active")
            .setNode("node-1")
            .addWorkers(
                Worker.newBuilder().setClientProgram("python").setClientPid(7).setClientHost("pc"))
            .build();

    assertThat(ClusterTables.leases(List.of(lease), Instant.ofEpochSecond(3723)))
        .isEqualTo(
            """
            LEASE  NAME      STATE   NODE    AGE      PROGRAMS
            l1     a  [2J%s  active  node-1  1:02:03  python (pid 7 on pc)
            """);
  }
}
