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
            .setUnprotectedReason("the journal is full")
            .setCheckpoints(3)
            .setFailovers(1)
            .setReplayDifferences(2)
            .addWorkers(
                Worker.newBuilder().setClientProgram("python").setClientPid(7).setClientHost("pc"))
            .build();

    assertThat(ClusterTables.leases(List.of(lease), false, Instant.ofEpochSecond(3723)))
        .isEqualTo(
            """
            LEASE  NAME      STATE   NODE    AGE      PROTECTED  CHECKPOINTS  FAILOVERS  PROGRAMS
            l1     a  [2J%s  active  node-1  1:02:03  no         3            1          python (pid 7 on pc)
            l1 is unprotected: the journal is full
            l1 gave other results when it was replayed; differences: 2
            """);
  }
}
