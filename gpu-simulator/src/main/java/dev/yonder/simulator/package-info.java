/** A stand-in for NVIDIA's driver, reached through C function pointers. */
@NullMarked
package dev.yonder.simulator;

import org.jspecify.annotations.NullMarked;
