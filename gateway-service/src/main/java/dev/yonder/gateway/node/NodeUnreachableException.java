package dev.yonder.gateway.node;

/** A call to a node failed. It may or may not have taken effect. */
public final class NodeUnreachableException extends Exception {
  private static final long serialVersionUID = 1L;

  private final boolean refused;

  public NodeUnreachableException(Node node, String reason, boolean refused) {
    super(
        "the gateway cannot reach node " + node.id() + " at " + node.grpcAddress() + ": " + reason);
    this.refused = refused;
  }

  /** Whether the node's machine said that nothing listens there, so that the node has gone. */
  public boolean wasRefused() {
    return refused;
  }
}
