package dev.yonder.gateway.database;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.gateway.lease.Client;
import dev.yonder.gateway.lease.ClientState;
import dev.yonder.gateway.lease.ClientStore;
import dev.yonder.gateway.lease.Lease;
import dev.yonder.gateway.lease.LeaseStore;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.gateway.tenant.Credential;
import dev.yonder.gateway.tenant.Tokens;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.InstantSource;
import org.flywaydb.core.Flyway;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MigrationTest {
  private static final String FIRST_VERSIONS_ROWS =
      """
      INSERT INTO tokens VALUES ('abcd', 'default');
      INSERT INTO nodes VALUES ('n1', 'a', 'READY', 1, 'h', 1, 1, TRUE, NOW()),
        ('n2', 'a', 'STOPPED', 1, 'h', 1, 1, TRUE, NOW());
      INSERT INTO gpus SELECT id, 'GPU-0', 0, 'G', 1, 9, 0, 1, FALSE, 13000, '580.1', 0, 0 FROM nodes;
      INSERT INTO leases (id, tenant_id, name, live_name, state, node_id, gpu_uuid, live_gpu_uuid,
          gpu_name, driver_branch, created_at)
        VALUES ('l1', 'default', 'job', 'job', 'ACTIVE', 'n1', 'GPU-0', 'GPU-0', 'G', '580', NOW()),
          ('l2', 'default', 'away', 'away', 'SUSPENDED', 'n2', 'GPU-0', NULL, 'G', '580', NOW()),
          ('l3', 'default', 'past', NULL, 'ENDED', 'n1', 'GPU-0', NULL, 'G', '580', NOW());
      INSERT INTO clients (id, lease_id, part, live_part, state, epoch, ticket_hash, node_id,
          node_incarnation, pid, host, program, journaled, strict_replay, unprotected_reason, placed_at)
        VALUES ('c1', 'l1', 0, 0, 'ATTACHED', 3, 't', 'n1', 'a', 1, 'h', 'p', TRUE, FALSE, '', NOW());
      """;

  @Test
  void aDatabaseOfTheFirstVersionKeepsItsLeasesTheirGpusAndItsDrains(@TempDir Path folder)
      throws SQLException {
    String url = "jdbc:h2:file:" + folder.resolve("gateway");
    Flyway.configure()
        .dataSource(url, "", "")
        .locations("classpath:db/gateway")
        .target("1")
        .load()
        .migrate();
    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement()) {
      statement.execute(FIRST_VERSIONS_ROWS);
    }

    try (Database database = Database.open(url)) {
      assertThat(new Tokens(database, InstantSource.system()).list("default"))
          .singleElement()
          .returns(Tokens.CONFIGURED, Credential::id)
          .returns(true, Credential::admin);
      var gpus = new NodeStore(database).gpus();
      assertThat(gpus).extracting(OfferedGpu::leased).containsExactly(true, false);
      assertThat(gpus).extracting(gpu -> gpu.node().draining()).containsExactly(true, false);
      assertThat(new LeaseStore(database).live("default"))
          .hasSize(2)
          .noneMatch(Lease::wantsStandby)
          .allMatch(lease -> lease.terms().equals(Terms.USUAL));
      assertThat(new ClientStore(database).liveOf("l1"))
          .singleElement()
          .returns(ClientState.ATTACHED, Client::state)
          .returns(3L, Client::epoch)
          .returns(false, Client::suspendable);
    }
  }
}
