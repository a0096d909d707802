/** What every store promises, and the parts that stores share. */
@NullMarked
package dev.yonder.journal.store;

import org.jspecify.annotations.NullMarked;
