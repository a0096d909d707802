/** Finds the GPUs that a node can offer. */
@NullMarked
package dev.yonder.node.inventory;

import org.jspecify.annotations.NullMarked;
