/** The call stream's bytes: frames from the client, and notices back to it. */
@NullMarked
package dev.yonder.protocol.stream;

import org.jspecify.annotations.NullMarked;
