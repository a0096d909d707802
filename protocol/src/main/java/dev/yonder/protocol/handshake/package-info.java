/** The messages that open every connection, before its call stream begins. */
@NullMarked
package dev.yonder.protocol.handshake;

import org.jspecify.annotations.NullMarked;
