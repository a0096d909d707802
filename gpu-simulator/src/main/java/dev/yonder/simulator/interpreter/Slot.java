package dev.yonder.simulator.interpreter;

/** Where a variable or parameter lies: at an address, or at an offset in its frame or buffer. */
public record Slot(long start, int bytes) {}
