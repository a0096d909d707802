package dev.yonder.gateway.lease;

/** A client's progress, as far as the gateway knows. */
public enum ClientState {
  /** It has its part of a lease, and its node is being told. */
  RESERVED,
  /** Its node expects it. */
  ADMITTED,
  /** It has a worker. */
  ATTACHED,
  ENDED;

  boolean canBecome(ClientState next) {
    return switch (this) {
      case RESERVED -> next == ADMITTED || next == ENDED;
      case ADMITTED -> next == ATTACHED || next == ENDED;
      case ATTACHED -> next == ENDED;
      case ENDED -> false;
    };
  }
}
