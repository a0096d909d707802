package dev.yonder.node.client;

/** How far a client has come on this node. It only ever moves forward. */
enum ClientStage {
  /** The gateway has admitted it. */
  AWAITING_LANE_0,
  /** Lane 0 has come, and its worker may still be starting. */
  TAKING_WORKER,
  AWAITING_LANE_1,
  /** The worker has both lanes. */
  RUNNING,
  /** Its worker has been told to stop. It is reported until the worker has gone. */
  STOPPING,
  GONE;

  boolean canBecome(ClientStage next) {
    return switch (this) {
      case AWAITING_LANE_0 -> next == TAKING_WORKER || next == GONE;
      case TAKING_WORKER -> next == AWAITING_LANE_1 || next == GONE;
      case AWAITING_LANE_1 -> next == RUNNING || next == STOPPING || next == GONE;
      case RUNNING -> next == STOPPING || next == GONE;
      case STOPPING -> next == GONE;
      case GONE -> false;
    };
  }
}
