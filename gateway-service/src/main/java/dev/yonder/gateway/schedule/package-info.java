/** Who gets which GPU next. It is pure policy, and reads and stores nothing. */
@NullMarked
package dev.yonder.gateway.schedule;

import org.jspecify.annotations.NullMarked;
