/** The driver's and libc's functions, called through java.lang.foreign. */
@NullMarked
package dev.yonder.worker.driver;

import org.jspecify.annotations.NullMarked;
