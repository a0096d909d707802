/** The clients that a node expects or serves, and the data port on which they arrive. */
@NullMarked
package dev.yonder.node.client;

import org.jspecify.annotations.NullMarked;
