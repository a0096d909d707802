/** PTX text and its syntax tree. */
@NullMarked
package dev.yonder.simulator.ptx;

import org.jspecify.annotations.NullMarked;
