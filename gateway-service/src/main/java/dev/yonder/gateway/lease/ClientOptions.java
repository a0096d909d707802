package dev.yonder.gateway.lease;

/** What a client asked for in its hello. */
public record ClientOptions(
    boolean journal, boolean strictReplay, boolean standby, boolean suspend) {}
