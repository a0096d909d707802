package dev.yonder.gateway.lease;

import dev.yonder.gateway.schedule.Terms;

/** What a client asked for in its hello. Its terms count only if it begins its lease. */
public record ClientOptions(
    boolean journal, boolean strictReplay, boolean standby, boolean suspend, Terms terms) {
  public ClientOptions(boolean journal, boolean strictReplay, boolean standby, boolean suspend) {
    this(journal, strictReplay, standby, suspend, Terms.USUAL);
  }

  public ClientOptions with(Terms others) {
    return new ClientOptions(journal, strictReplay, standby, suspend, others);
  }

  int gpus() {
    return standby ? 2 : 1;
  }
}
