/** Turns a PTX syntax tree into steps, and runs them for every thread of a grid. */
@NullMarked
package dev.yonder.simulator.interpreter;

import org.jspecify.annotations.NullMarked;
