/** Finding the PTX in what a program hands to the driver. */
@NullMarked
package dev.yonder.simulator.image;

import org.jspecify.annotations.NullMarked;
