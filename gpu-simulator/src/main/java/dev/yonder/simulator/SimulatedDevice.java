package dev.yonder.simulator;

/** What the simulated GPU says about itself. */
public final class SimulatedDevice {
  public static final String NAME = "Yonder Simulated GPU";
  public static final long MEMORY_BYTES = 1L << 30;
  public static final int MAJOR = 7;
  public static final int MINOR = 5;
  public static final int MULTIPROCESSORS = 4;
  public static final int CUDA_VERSION = 13000;
  public static final String DRIVER_VERSION = "580.00.00";

  private SimulatedDevice() {}
}
