package dev.yonder.gateway.schedule;

import dev.yonder.gateway.node.OfferedGpu;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/**
 * The room on the cluster's GPUs, as it is given out. The queue and the quotas ask only this what
 * fits where. For one thread.
 */
public final class Vacancies {
  private final List<OfferedGpu> all;
  private final List<OfferedGpu> free = new ArrayList<>();
  private final Map<String, Integer> usedByNode = new HashMap<>();

  /** Of GPUs that are otherwise equal, the earlier is given first. */
  public Vacancies(List<OfferedGpu> gpus) {
    this.all = List.copyOf(gpus);
    for (OfferedGpu gpu : gpus) {
      if (gpu.isFree()) {
        free.add(gpu);
      } else if (gpu.leased()) {
        usedByNode.merge(gpu.node().id(), 1, Integer::sum);
      }
    }
  }

  public List<OfferedGpu> free() {
    return List.copyOf(free);
  }

  /**
   * What it would be given: one GPU, then one like it on another node if it can. It may be short.
   */
  public List<OfferedGpu> choose(Contender contender) {
    int order = contender.terms().spread() ? 1 : -1;
    List<OfferedGpu> fit =
        free.stream()
            .filter(contender.fits())
            .sorted(
                Comparator.comparing((OfferedGpu gpu) -> gpu.gpu().getSimulated())
                    .thenComparingInt(gpu -> order * usedByNode.getOrDefault(gpu.node().id(), 0)))
            .toList();
    if (contender.gpus() > 1) {
      for (OfferedGpu first : fit) {
        Optional<OfferedGpu> second = partner(first, fit);
        if (second.isPresent()) {
          return List.of(first, second.get());
        }
      }
      // Only a GPU that could one day have a partner is worth keeping.
      List<OfferedGpu> possible =
          all.stream().filter(OfferedGpu::takesLeases).filter(contender.fits()).toList();
      return fit.stream().filter(first -> partner(first, possible).isPresent()).limit(1).toList();
    }
    return fit.stream().limit(1).toList();
  }

  /** Another of the GPUs that is like the first, on another node if there is one. */
  public static Optional<OfferedGpu> partner(OfferedGpu first, List<OfferedGpu> gpus) {
    GpuModel model = GpuModel.of(first.gpu());
    return gpus.stream()
        .filter(gpu -> !gpu.equals(first) && model.matches(gpu))
        .min(Comparator.comparing(gpu -> gpu.node().id().equals(first.node().id())));
  }

  void take(OfferedGpu gpu) {
    free.remove(gpu);
    usedByNode.merge(gpu.node().id(), 1, Integer::sum);
  }
}
