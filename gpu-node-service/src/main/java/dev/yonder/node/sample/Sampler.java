package dev.yonder.node.sample;

import static java.util.stream.Collectors.toUnmodifiableMap;

import dev.yonder.node.client.ClientTable;
import dev.yonder.node.client.GpuPools;
import dev.yonder.node.client.WorkerOrders;
import dev.yonder.node.inventory.Nvml;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.Gpu;
import dev.yonder.protocol.v1.GpuSample;
import dev.yonder.protocol.v1.SampleRequest;
import java.time.InstantSource;
import java.util.Map;

/** Reads any of the node's GPUs when the gateway asks. Thread-safe. */
public final class Sampler {
  private final Map<String, Meter> byUuid;
  private final WorkerOrders workers;

  Sampler(GpuPools pools, ClientTable clients) {
    this.byUuid = pools.gpus().stream().collect(toUnmodifiableMap(Gpu::getUuid, Sampler::meter));
    this.workers = new WorkerOrders(clients);
  }

  public GpuSample sample(SampleRequest request) {
    Meter meter = byUuid.get(request.getGpuUuid());
    if (meter == null) {
      throw new IllegalArgumentException(
          "this node has no GPU " + PeerText.quote(request.getGpuUuid()));
    }
    return meter.sample(
        request.getClientsList().stream()
            .flatMap(client -> workers.running(client).stream())
            .toList());
  }

  private static Meter meter(Gpu gpu) {
    return gpu.getSimulated()
        ? new SimulatorMeter(
            gpu.getMemoryBytes(), SimulatorMeter::processorTime, InstantSource.system())
        : new CardMeter(Nvml.installed(), gpu.getUuid());
  }
}
