/** The worker process: its start, its node, and the client that it is given. */
@NullMarked
package dev.yonder.worker;

import org.jspecify.annotations.NullMarked;
