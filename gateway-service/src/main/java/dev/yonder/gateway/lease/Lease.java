package dev.yonder.gateway.lease;

import java.time.Instant;

/** A tenant's hold on one whole GPU. At most one live lease of a tenant has a given name. */
public record Lease(
    String id,
    String tenant,
    String name,
    LeaseState state,
    String nodeId,
    String gpuUuid,
    Instant createdAt) {}
