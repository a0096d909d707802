package dev.yonder.gateway;

import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.text.TextFiles;
import java.net.InetAddress;
import java.time.Duration;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * The gateway's settings. docs/services.md describes them, and yonder-gateway.properties has
 * defaults.
 */
@ConfigurationProperties("yonder.gateway")
record GatewayProperties(
    InetAddress bind,
    int callPort,
    String dataDir,
    @DefaultValue("") String token,
    @DefaultValue("") String tokenFile,
    @DefaultValue("") String nodeToken,
    @DefaultValue("") String nodeTokenFile,
    Duration nodeTimeout,
    Duration idleTimeout,
    int requestsPerSecond,
    @DefaultValue("") String journal,
    @DefaultValue("") String readyFile) {

  /** Two of a node's heartbeats, and some slack. */
  private static final Duration SHORTEST_NODE_TIMEOUT = Duration.ofSeconds(5);

  GatewayProperties {
    token = TextFiles.token("YONDER_GATEWAY_TOKEN", token, tokenFile);
    nodeToken = TextFiles.token("YONDER_GATEWAY_NODE_TOKEN", nodeToken, nodeTokenFile);
    requireToken(token, "YONDER_GATEWAY_TOKEN", "its admin");
    requireToken(nodeToken, "YONDER_GATEWAY_NODE_TOKEN", "nodes");
    if (token.equals(nodeToken)) {
      throw new IllegalArgumentException(
          "YONDER_GATEWAY_TOKEN and YONDER_GATEWAY_NODE_TOKEN must differ, or a user could pose as a node");
    }
    if (callPort < 0 || callPort > 65535) {
      throw new IllegalArgumentException("call-port must be from 0 to 65535, not " + callPort);
    }
    if (!journal.isEmpty() && !journal.matches("[\\w.\\-:\\[\\]]+:\\d{1,5}")) {
      throw new IllegalArgumentException("journal must be HOST:PORT, not '" + journal + "'");
    }
    if (!idleTimeout.isZero() && idleTimeout.toSeconds() < 1) {
      throw new IllegalArgumentException(
          "idle-timeout must be at least 1s, or 0 for never, not " + idleTimeout.toMillis() + "ms");
    }
    if (requestsPerSecond < 1) {
      throw new IllegalArgumentException(
          "requests-per-second must be at least 1, not " + requestsPerSecond);
    }
    if (nodeTimeout.compareTo(SHORTEST_NODE_TIMEOUT) < 0) {
      throw new IllegalArgumentException(
          "node-timeout must be at least 5s, not " + nodeTimeout.toMillis() + "ms");
    }
  }

  private static void requireToken(String token, String variable, String holders) {
    if (!BearerTokens.isWellFormed(token)) {
      throw new IllegalArgumentException(
          "set %s to the secret that %s will present (printable ASCII, with no spaces)"
              .formatted(variable, holders));
    }
  }

  /** Leaves out the tokens. */
  @Override
  public String toString() {
    return "GatewayProperties[" + dataDir + "]";
  }
}
