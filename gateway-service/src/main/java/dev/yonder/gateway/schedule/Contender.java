package dev.yonder.gateway.schedule;

import dev.yonder.gateway.node.OfferedGpu;
import java.time.Instant;
import java.util.function.Predicate;

/**
 * A lease, or a request for one, that wants a GPU.
 *
 * @param resuming whether it has run already
 * @param gpus how many it takes now, all of one model
 * @param charge how many that adds to its tenant's; none for a lease that is only moving
 */
public record Contender(
    String tenant,
    String name,
    Terms terms,
    boolean resuming,
    Instant since,
    int gpus,
    int charge,
    Predicate<OfferedGpu> fits) {
  public static Contender newLease(
      String tenant, String name, Terms terms, Instant since, int gpus) {
    return new Contender(tenant, name, terms, false, since, gpus, gpus, terms::accept);
  }

  public int priority() {
    return terms.priority();
  }

  public boolean isFor(String otherTenant, String otherName) {
    return tenant.equals(otherTenant) && name.equals(otherName);
  }
}
