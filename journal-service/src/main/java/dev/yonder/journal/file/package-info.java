/** The embedded store, in files. */
@NullMarked
package dev.yonder.journal.file;

import org.jspecify.annotations.NullMarked;
