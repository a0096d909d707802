/** Workers as operating system processes. */
@NullMarked
package dev.yonder.mps.process;

import org.jspecify.annotations.NullMarked;
