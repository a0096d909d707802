package dev.yonder.worker.execute;

import dev.yonder.worker.journal.History;
import java.time.Duration;
import java.util.Optional;

/**
 * Where the journal and the client stand when the stream becomes this worker's.
 *
 * @param resumed whether another worker had the stream before
 * @param resumeCalls the bytes of the first lane that the client had sent by then
 * @param resumeSide the bytes of the second lane that it had made
 * @param idleLimit after this long with nothing to do, the node is told
 */
public record Takeover(
    History history,
    boolean resumed,
    long resumeCalls,
    long resumeSide,
    Optional<Duration> idleLimit) {}
