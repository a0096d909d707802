package dev.yonder.gateway.node;

import dev.yonder.protocol.v1.Gpu;

/** A GPU, the node that offers it, and whether a lease holds it. */
public record OfferedGpu(Node node, Gpu gpu, boolean leased) {}
