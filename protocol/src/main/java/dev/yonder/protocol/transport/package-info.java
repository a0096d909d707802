/** What carries a call stream's lanes. */
@NullMarked
package dev.yonder.protocol.transport;

import org.jspecify.annotations.NullMarked;
