package dev.yonder.gateway.lease;

/** What has happened to a lease's clients, past and present. */
public record LeaseCounts(long checkpoints, long failovers, long replayDifferences) {}
