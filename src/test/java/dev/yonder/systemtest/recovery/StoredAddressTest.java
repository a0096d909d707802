package dev.yonder.systemtest.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Programs;
import org.junit.jupiter.api.Test;

class StoredAddressTest {
  @Test
  void memoryWithAGlobalsAddressIsNotCheckpointedButReplayed() {
    BreakableCluster cluster = BreakableCluster.shared();
    try (Guest guest = new Guest(cluster, cluster.program(Programs.cuda("stored_address.cu")))) {
      guest.program.send("\n").awaitOutput("1 cudaSuccess\n");

      assertThat(cluster.yonder("checkpoint", guest.leaseName).assertStatus(1).errors())
          .contains("memory holds the address of counter");
      guest.awaitProtected().kill();

      assertThat(guest.program.send("\n").finish().assertSuccess().output())
          .isEqualTo("1 cudaSuccess\n2 cudaSuccess\n");
    }
  }
}
