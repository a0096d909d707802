package dev.yonder.gateway.lease;

/** A client's progress, as far as the gateway knows. */
public enum ClientState {
  /** It has its part of a lease, and its node is being told. */
  RESERVED,
  /** Its node expects it. */
  ADMITTED,
  /** It has a worker. */
  ATTACHED,
  /** It has lost its worker, and may yet recover from its journal. */
  DETACHED,
  ENDED;

  /** Whether it has a worker on its lease's GPU, or is about to. */
  boolean isPlaced() {
    return this != DETACHED && this != ENDED;
  }

  boolean canBecome(ClientState next) {
    return switch (this) {
      case RESERVED -> next == ADMITTED || next == DETACHED || next == ENDED;
      case ADMITTED -> next == ATTACHED || next == DETACHED || next == ENDED;
      case ATTACHED -> next == DETACHED || next == ENDED;
      case DETACHED -> next == RESERVED || next == DETACHED || next == ENDED;
      case ENDED -> false;
    };
  }
}
