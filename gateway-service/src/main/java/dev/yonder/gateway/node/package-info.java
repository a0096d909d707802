/** The nodes that have registered, and calls to them. */
@NullMarked
package dev.yonder.gateway.node;

import org.jspecify.annotations.NullMarked;
