package dev.yonder.systemtest.recovery;

/** What can happen to a program's cluster. {@link Saboteur} makes it happen. */
enum Fault {
  WORKER_KILLED,
  CONNECTION_CUT,
  WORKER_KILLED_DURING_RECOVERY,
  NODE_KILLED,
  GATEWAY_KILLED,
  JOURNAL_KILLED,
  JOURNAL_AND_WORKER_KILLED,
  JOURNAL_FULL,
  NODE_AND_WORKER_PAUSED
}
