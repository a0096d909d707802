/** The call port: the handshakes of client libraries, and the relay. */
@NullMarked
package dev.yonder.gateway.call;

import org.jspecify.annotations.NullMarked;
