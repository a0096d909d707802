package dev.yonder.gateway.node;

import dev.yonder.protocol.text.Labels;
import dev.yonder.protocol.v1.NodeIdentity;

/** A node service, as it last registered. The incarnation tells its processes apart. */
public record Node(
    String id,
    String incarnation,
    NodeState state,
    long pid,
    String host,
    int dataPort,
    int grpcPort,
    boolean draining,
    Labels labels) {

  /** Whether it may be given a lease that it does not have. */
  public boolean takesLeases() {
    return state == NodeState.READY && !draining;
  }

  public NodeIdentity identity() {
    return NodeIdentity.newBuilder().setId(id).setIncarnation(incarnation).build();
  }

  /** HOST:PORT, with an IPv6 address in brackets. */
  public String grpcAddress() {
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + grpcPort;
  }
}
