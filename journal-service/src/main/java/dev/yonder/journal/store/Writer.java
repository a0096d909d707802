package dev.yonder.journal.store;

/** The worker of one epoch of one client. */
public record Writer(String client, long epoch) {}
