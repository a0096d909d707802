/** The channel between a node and its workers, and the Linux sockets that it hands over. */
@NullMarked
package dev.yonder.protocol.control;

import org.jspecify.annotations.NullMarked;
