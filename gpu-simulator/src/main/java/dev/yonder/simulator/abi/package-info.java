/** The C side of the driver: result codes, pointers, and the stubs that callers reach. */
@NullMarked
package dev.yonder.simulator.abi;

import org.jspecify.annotations.NullMarked;
