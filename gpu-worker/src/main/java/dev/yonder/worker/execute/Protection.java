package dev.yonder.worker.execute;

import dev.yonder.worker.journal.History;
import java.time.Duration;

/**
 * How a stream is journaled, and where its client stands.
 *
 * @param resumed whether another worker had the stream before
 * @param resumeCalls the bytes of the first lane that the client had sent by then
 * @param resumeSide the bytes of the second lane that it had made
 * @param resumeOutput the bytes of its kernels' output that it had printed
 * @param replayLimit a checkpoint is taken when a replay would take longer than this
 */
public record Protection(
    History history,
    boolean resumed,
    long resumeCalls,
    long resumeSide,
    long resumeOutput,
    boolean strictReplay,
    Duration replayLimit) {}
