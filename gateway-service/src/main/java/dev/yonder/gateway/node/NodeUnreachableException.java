package dev.yonder.gateway.node;

/** A call to a node failed. It may or may not have taken effect. */
public final class NodeUnreachableException extends Exception {
  private static final long serialVersionUID = 1L;

  public NodeUnreachableException(Node node, String reason) {
    super(
        "the gateway cannot reach node " + node.id() + " at " + node.grpcAddress() + ": " + reason);
  }
}
