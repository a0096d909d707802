/** Turns the table into the client's C++, the worker's Java and the coverage page. */
@NullMarked
package dev.yonder.api.generate;

import org.jspecify.annotations.NullMarked;
