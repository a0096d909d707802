package dev.yonder.gateway.lease;

import dev.yonder.gateway.schedule.Contender;
import dev.yonder.gateway.schedule.Terms;
import java.time.Instant;

/**
 * A request for a lease, in the queue.
 *
 * @param cancelReason as for a {@link Lease}
 */
public record Waiter(
    String id,
    String tenant,
    String name,
    String user,
    Terms terms,
    int gpus,
    Instant since,
    String cancelReason) {
  Contender contender() {
    return Contender.newLease(tenant, name, terms, since, gpus);
  }
}
