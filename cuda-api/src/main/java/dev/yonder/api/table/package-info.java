/** The table of calls: its grammar, and the rules that a row must keep. */
@NullMarked
package dev.yonder.api.table;

import org.jspecify.annotations.NullMarked;
