/** Values as people type them. Each parser names what it refuses. */
@NullMarked
package dev.yonder.protocol.text;

import org.jspecify.annotations.NullMarked;
