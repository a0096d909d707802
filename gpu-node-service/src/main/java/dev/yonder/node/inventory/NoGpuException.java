package dev.yonder.node.inventory;

/** This machine has no GPU that a node could offer. */
final class NoGpuException extends RuntimeException {
  private static final long serialVersionUID = 1L;

  NoGpuException(String reason) {
    super("no GPU to offer: " + reason + ". To try Yonder without one, use --simulate");
  }
}
