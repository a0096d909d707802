package dev.yonder.gateway.lease;

import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.v1.GpuSample;
import dev.yonder.protocol.v1.SampleRequest;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;

/**
 * Reads a lease's GPU for NVML, and shows nothing of any other lease. It takes no GPU. Thread-safe.
 */
public final class Samples {
  private static final Duration NODE_TIMEOUT = Duration.ofSeconds(3);

  /**
   * What a lease may know of its GPU.
   *
   * @param readings by the keys of docs/nvml.md
   * @param processes the lease's clients that have a worker
   * @param bytesByClient their device memory, where it is known
   */
  public record Sample(
      Map<String, Long> readings, List<Client> processes, Map<String, Long> bytesByClient) {}

  private final LeaseStore leases;
  private final ClientStore clients;
  private final Reservations reservations;
  private final NodeCaller caller;

  public Samples(
      LeaseStore leases, ClientStore clients, Reservations reservations, NodeCaller caller) {
    this.leases = leases;
    this.clients = clients;
    this.reservations = reservations;
    this.caller = caller;
  }

  /** A lease that holds no GPU is shown the one that it would get, with nothing in use. */
  public Sample take(String tenant, String name, Terms terms) throws RefusedException {
    OfferedGpu place =
        reservations
            .preview(tenant, name, terms)
            .orElseThrow(
                () -> new RefusedException(RefusalCode.UNAVAILABLE, "no ready node has a fit GPU"));
    Optional<Lease> holder =
        leases
            .findLive(tenant, name)
            .filter(lease -> lease.state() == LeaseState.ACTIVE && lease.isAt(place));
    // A program may look at itself before its node has reported that it attached.
    List<Client> processes =
        holder.stream()
            .flatMap(lease -> clients.liveOf(lease.id()).stream())
            .filter(client -> client.state().isPlaced())
            .toList();
    GpuSample sample = read(place, processes);
    Map<String, Long> readings = new TreeMap<>(sample.getLimitsMap());
    if (holder.isPresent() || !place.leased()) {
      readings.putAll(sample.getSensorsMap());
    }
    sample.getUsageMap().forEach((key, value) -> readings.put(key, holder.isPresent() ? value : 0));
    return new Sample(readings, processes, sample.getClientBytesMap());
  }

  private GpuSample read(OfferedGpu place, List<Client> processes) throws RefusedException {
    SampleRequest request =
        SampleRequest.newBuilder()
            .setNode(place.node().identity())
            .setGpuUuid(place.gpu().getUuid())
            .addAllClients(processes.stream().map(Client::atEpoch).toList())
            .build();
    try {
      return caller.sample(place.node(), request, NODE_TIMEOUT);
    } catch (NodeUnreachableException e) {
      throw new RefusedException(RefusalCode.UNAVAILABLE, String.valueOf(e.getMessage()));
    }
  }
}
