/** A worker's view of the journal service. */
@NullMarked
package dev.yonder.protocol.journal;

import org.jspecify.annotations.NullMarked;
