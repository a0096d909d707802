package dev.yonder.node;

import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.text.Labels;
import dev.yonder.protocol.text.TextFiles;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/** A node's settings. docs/services.md describes them, and yonder-node.properties has defaults. */
@ConfigurationProperties("yonder.node")
record NodeProperties(
    @DefaultValue("") String id,
    InetAddress bind,
    @DefaultValue("") String advertiseHost,
    @DefaultValue("") String labels,
    int dataPort,
    String gateway,
    @DefaultValue("") String token,
    @DefaultValue("") String tokenFile,
    boolean simulate,
    String workerClassPath,
    @DefaultValue("") String workerClassData,
    String workerMainClass,
    @DefaultValue List<String> workerJvmOptions,
    Duration attachTimeout,
    long checkpointSeconds,
    String moduleCacheDir,
    DataSize moduleCacheSize,
    Duration drainTimeout,
    @DefaultValue("") String readyFile) {

  NodeProperties {
    token = TextFiles.token("YONDER_NODE_TOKEN", token, tokenFile);
    if (!BearerTokens.isWellFormed(token)) {
      throw new IllegalArgumentException(
          "set YONDER_NODE_TOKEN to the gateway's node token (printable ASCII, with no spaces)");
    }
    if (dataPort < 0 || dataPort > 65535) {
      throw new IllegalArgumentException("data-port must be from 0 to 65535, not " + dataPort);
    }
    if (!gateway.matches("[\\w.\\-:\\[\\]]+:\\d{1,5}")) {
      throw new IllegalArgumentException("gateway must be HOST:PORT, not '" + gateway + "'");
    }
    if (!attachTimeout.isPositive()) {
      throw new IllegalArgumentException("attach-timeout must be positive, not " + attachTimeout);
    }
    if (checkpointSeconds < 1) {
      throw new IllegalArgumentException(
          "checkpoint-seconds must be at least 1, not " + checkpointSeconds);
    }
    if (moduleCacheDir.isBlank() || moduleCacheSize.isNegative()) {
      throw new IllegalArgumentException(
          "module-cache-dir must name a folder, and module-cache-size cannot be negative");
    }
    if (drainTimeout.isNegative()) {
      throw new IllegalArgumentException("drain-timeout cannot be negative: " + drainTimeout);
    }
    labels = Labels.parse("labels", labels).toString();
    if (id.isEmpty()) {
      id = hostName("id");
    }
    if (advertiseHost.isEmpty()) {
      advertiseHost = bind.isAnyLocalAddress() ? hostName("advertise-host") : bind.getHostAddress();
    }
    workerJvmOptions = new ArrayList<>(workerJvmOptions);
    if (!workerClassData.isEmpty()) {
      workerJvmOptions.addFirst("-XX:SharedArchiveFile=" + workerClassData);
    }
    workerJvmOptions = List.copyOf(workerJvmOptions);
  }

  private static String hostName(String setting) {
    try {
      return InetAddress.getLocalHost().getHostName();
    } catch (UnknownHostException e) {
      throw new IllegalArgumentException("this machine's name is unknown, so set " + setting, e);
    }
  }

  /** Leaves out the token. */
  @Override
  public String toString() {
    return "NodeProperties[" + id + "]";
  }
}
