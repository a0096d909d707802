/** Learns from nodes which clients are alive, and from silence which nodes are not. */
@NullMarked
package dev.yonder.gateway.liveness;

import org.jspecify.annotations.NullMarked;
