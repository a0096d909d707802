/** Running a program on a cluster: {@code run} and {@code demo}. */
@NullMarked
package dev.yonder.cli.run;

import org.jspecify.annotations.NullMarked;
