/** Live readings of the node's GPUs, for the NVML library of clients. */
@NullMarked
package dev.yonder.node.sample;

import org.jspecify.annotations.NullMarked;
