/** The device's address space: what is mapped where, and who may touch it. */
@NullMarked
package dev.yonder.simulator.memory;

import org.jspecify.annotations.NullMarked;
