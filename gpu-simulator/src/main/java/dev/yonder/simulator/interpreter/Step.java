package dev.yonder.simulator.interpreter;

/** What one instruction does to one thread. */
@FunctionalInterface
interface Step {
  void run(Lane lane);
}
