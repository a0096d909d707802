package dev.yonder.simulator;

import dev.yonder.simulator.driver.Driver;
import java.lang.foreign.SymbolLookup;
import java.util.function.Consumer;

/** One simulated GPU with its driver. Safe for any thread. */
public final class Simulator implements AutoCloseable {
  private final Driver driver;

  /** Explains refusals and faults on standard error. */
  public Simulator() {
    this(line -> System.err.println("yonder: simulator: " + line));
  }

  /** Explains each refusal and fault to {@code diagnostics}, in one line and from any thread. */
  public Simulator(Consumer<String> diagnostics) {
    driver = new Driver(reason -> diagnostics.accept(reason.replaceAll("\\p{Cntrl}", "?")));
  }

  /** C function pointers with the ABI of cuda.h, by versioned name, such as cuMemGetInfo_v2. */
  public SymbolLookup symbols() {
    return driver.symbols();
  }

  /** Abandons pending work and frees all memory. Later calls give CUDA_ERROR_DEINITIALIZED. */
  @Override
  public void close() {
    driver.close();
  }
}
