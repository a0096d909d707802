/** The commands that act on running leases. */
@NullMarked
package dev.yonder.cli.move;

import org.jspecify.annotations.NullMarked;
