/** The gateway service: its settings, its wiring, and the order in which it starts. */
@NullMarked
package dev.yonder.gateway;

import org.jspecify.annotations.NullMarked;
