/** What a checkpoint is made of: its script, its chunks, and the globals of code. */
@NullMarked
package dev.yonder.worker.checkpoint;

import org.jspecify.annotations.NullMarked;
