package dev.yonder.gateway.tenant;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.gateway.TestCluster;
import dev.yonder.protocol.handshake.RefusedException;
import java.time.Duration;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class AuthenticatorTest {
  @AutoClose private final TestCluster cluster = new TestCluster();
  private final Authenticator authenticator = new Authenticator(cluster.tokens, cluster.clock, 2);

  @Test
  void aTokenIsStoredAsAHashAndLastsUntilItExpires() throws RefusedException {
    String secret = issue(Duration.ofHours(1));
    assertThat(cluster.database.sql("SELECT * FROM tokens").query().singleRow().toString())
        .doesNotContain(secret);

    cluster.sleep(Duration.ofMinutes(59));
    assertThat(authenticator.admit(secret).user()).isEqualTo("alice");
    cluster.sleep(Duration.ofMinutes(1));
    assertThatThrownBy(() -> authenticator.admit(secret))
        .hasMessageContaining("expired at 2030-01-01T01:00:00Z");
  }

  @Test
  void aNewConfiguredTokenReplacesOnlyTheLastOne() throws RefusedException {
    cluster.tokens.configure("first");
    String secret = issue(Duration.ZERO);
    cluster.tokens.configure("second");

    assertThatThrownBy(() -> authenticator.admit("first")).hasMessageContaining("does not accept");
    assertThat(authenticator.admit("second").admin()).isTrue();
    assertThat(authenticator.admit(secret).admin()).isFalse();
    assertThatThrownBy(() -> cluster.tokens.configure(secret))
        .hasMessageContaining("choose a new secret");
  }

  @Test
  void aTokenPastItsBurstIsHeldToItsRateAndOthersAreNot() throws RefusedException {
    String busy = issue(Duration.ZERO);
    for (int request = 0; request < 10; request++) {
      authenticator.admit(busy);
    }

    assertThatThrownBy(() -> authenticator.admit(busy)).hasMessageContaining("2 requests a second");
    authenticator.admit(issue(Duration.ZERO));
    cluster.sleep(Duration.ofMillis(500));
    authenticator.admit(busy);
    assertThatThrownBy(() -> authenticator.admit(busy)).hasMessageContaining("2 requests a second");
  }

  private String issue(Duration lifetime) {
    return cluster.tokens.issue(TestCluster.TENANT, "alice", false, lifetime).secret();
  }
}
