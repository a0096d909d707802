/** Notices the GPUs that should no longer be used. */
@NullMarked
package dev.yonder.node.health;

import org.jspecify.annotations.NullMarked;
