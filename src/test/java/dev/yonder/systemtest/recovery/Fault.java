package dev.yonder.systemtest.recovery;

import static dev.yonder.systemtest.recovery.Setting.DIRECT;
import static dev.yonder.systemtest.recovery.Setting.NO_JOURNAL;
import static dev.yonder.systemtest.recovery.Setting.NO_JOURNAL_RELAYED;
import static dev.yonder.systemtest.recovery.Setting.RELAYED;
import static dev.yonder.systemtest.recovery.Setting.SHARED_MEMORY;
import static dev.yonder.systemtest.recovery.Setting.STANDBY;
import static dev.yonder.systemtest.recovery.Setting.TWO_CLIENTS;

import java.util.List;

/** What can happen to a program's cluster. {@link Saboteur} makes it happen, to real processes. */
enum Fault {
  WORKER_KILLED(36, DIRECT, RELAYED, TWO_CLIENTS, STANDBY, SHARED_MEMORY, RELAYED),
  WORKER_KILLED_DURING_RECOVERY(6),
  WORKER_KILLED_DURING_CHECKPOINT(6),
  WORKER_PAUSED(2),
  DIRECT_CONNECTION_CUT(60, DIRECT, TWO_CLIENTS, STANDBY, NO_JOURNAL, SHARED_MEMORY),
  RELAYED_CONNECTION_CUT(42, RELAYED, NO_JOURNAL_RELAYED),
  CONNECTION_CUT_DURING_RECOVERY(6),
  SOURCE_KILLED_DURING_MIGRATION(4),
  TARGET_KILLED_DURING_MIGRATION(4),
  STANDBY_KILLED(4, STANDBY),
  STANDBY_AND_WORKER_KILLED(3, STANDBY),
  NODE_KILLED(6, DIRECT, SHARED_MEMORY, RELAYED, TWO_CLIENTS, STANDBY),
  NODE_AND_WORKER_PAUSED(2),
  GATEWAY_KILLED(5, DIRECT, RELAYED, TWO_CLIENTS, STANDBY, NO_JOURNAL_RELAYED),
  JOURNAL_KILLED(4, DIRECT, RELAYED, TWO_CLIENTS, STANDBY),
  JOURNAL_AND_WORKER_KILLED(2),
  SERVICE_KILLED_WHILE_SUSPENDED(3),
  JOURNAL_OVER_ITS_LIMIT(1),
  DISK_FULL(6);

  /** How many there are of it in a run of the default length. */
  final int share;

  /** Those in which it happens, by turns. */
  @SuppressWarnings("ImmutableEnumChecker")
  final List<Setting> settings;

  Fault(int share, Setting... settings) {
    this.share = share;
    this.settings =
        settings.length > 0
            ? List.of(settings)
            : List.of(DIRECT, SHARED_MEMORY, RELAYED, TWO_CLIENTS);
  }
}
