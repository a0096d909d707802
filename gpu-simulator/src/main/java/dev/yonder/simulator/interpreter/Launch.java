package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.memory.AddressSpace;
import java.lang.foreign.MemorySegment;
import java.util.function.BooleanSupplier;

/** A kernel with its shape and its own copy of the arguments. */
public record Launch(
    Kernel kernel,
    Dimensions grid,
    Dimensions block,
    int dynamicSharedBytes,
    MemorySegment arguments) {

  /**
   * Runs the blocks one after another in the calling thread, until they end or {@code stopped} says
   * so. A fault is thrown as a DriverException.
   */
  public void run(AddressSpace space, PrintBuffer output, BooleanSupplier stopped) {
    Block runner = new Block(this, space, output, stopped);
    for (long index = 0; index < grid.count() && !stopped.getAsBoolean(); index++) {
      runner.run(grid.position(index));
    }
  }
}
