package dev.yonder.worker.execute;

import dev.yonder.worker.checkpoint.Saved;
import dev.yonder.worker.journal.Cursor;
import dev.yonder.worker.journal.Replay;
import java.util.Optional;

/**
 * Where a worker's part in a journaled stream begins.
 *
 * @param state what the stream had built up to {@code start}, unless that is its very start
 * @param replay the stream from there on
 */
public record Origin(Optional<Saved> state, Cursor start, Replay replay) {}
