/** Executes a call stream. Only the executing thread submits to the driver. */
@NullMarked
package dev.yonder.worker.execute;

import org.jspecify.annotations.NullMarked;
