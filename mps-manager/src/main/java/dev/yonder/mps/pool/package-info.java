/** The pool that keeps a started worker ready, so that a client need not wait for a JVM. */
@NullMarked
package dev.yonder.mps.pool;

import org.jspecify.annotations.NullMarked;
