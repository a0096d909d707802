/** Writes a stream to its journal off the hot path, and reads it back. */
@NullMarked
package dev.yonder.worker.journal;

import org.jspecify.annotations.NullMarked;
