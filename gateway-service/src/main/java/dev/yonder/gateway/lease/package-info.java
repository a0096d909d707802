/** Leases, their clients, and their placement on GPUs. */
@NullMarked
package dev.yonder.gateway.lease;

import org.jspecify.annotations.NullMarked;
