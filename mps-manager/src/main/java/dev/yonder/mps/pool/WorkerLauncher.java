package dev.yonder.mps.pool;

import java.io.IOException;

/** Starts workers for one GPU. */
@FunctionalInterface
public interface WorkerLauncher {
  /** Returns without waiting for the worker to be ready. */
  Worker launch() throws IOException;
}
