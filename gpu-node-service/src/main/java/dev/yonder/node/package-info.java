/** The node service: its settings, its wiring, and the order in which it starts and stops. */
@NullMarked
package dev.yonder.node;

import org.jspecify.annotations.NullMarked;
