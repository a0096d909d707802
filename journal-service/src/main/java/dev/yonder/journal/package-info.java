/** The journal service: its settings and its wiring. */
@NullMarked
package dev.yonder.journal;

import org.jspecify.annotations.NullMarked;
