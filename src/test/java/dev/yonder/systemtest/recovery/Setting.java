package dev.yonder.systemtest.recovery;

import java.util.Map;

/** How an episode's lease is set up. */
@SuppressWarnings("ImmutableEnumChecker")
enum Setting {
  DIRECT(1, Map.of("YONDER_TRANSPORT", "tcp", "YONDER_STREAMS", "3")),
  SHARED_MEMORY(1, Map.of("YONDER_TRANSPORT", "shm")),
  RELAYED(1, Map.of("YONDER_RELAY", "1")),
  TWO_CLIENTS(2, Map.of("YONDER_TRANSPORT", "tcp")),
  STANDBY(1, Map.of("YONDER_TRANSPORT", "tcp", "YONDER_STANDBY", "1")),
  NO_JOURNAL(1, Map.of("YONDER_TRANSPORT", "tcp", "YONDER_NO_JOURNAL", "1")),
  NO_JOURNAL_RELAYED(1, Map.of("YONDER_NO_JOURNAL", "1", "YONDER_RELAY", "1"));

  final int clients;
  final Map<String, String> variables;

  Setting(int clients, Map<String, String> variables) {
    this.clients = clients;
    this.variables = variables;
  }

  boolean isJournaled() {
    return !variables.containsKey("YONDER_NO_JOURNAL");
  }

  boolean isRelayed() {
    return variables.containsKey("YONDER_RELAY");
  }
}
