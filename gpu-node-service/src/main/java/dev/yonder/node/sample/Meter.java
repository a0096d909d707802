package dev.yonder.node.sample;

import dev.yonder.node.client.WorkerOrders.Running;
import dev.yonder.protocol.v1.GpuSample;
import java.util.List;

/** Reads one GPU. Thread-safe. */
interface Meter {
  /** The card's readings, and the memory of these workers. */
  GpuSample sample(List<Running> workers);
}
