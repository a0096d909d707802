/** Looking at a cluster and at this machine: {@code status} and {@code doctor}. */
@NullMarked
package dev.yonder.cli.inspect;

import org.jspecify.annotations.NullMarked;
