package dev.yonder.worker.execute;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * How a stream is journaled.
 *
 * @param takeover not done yet for a standby, which reads along until it is
 * @param replayLimit a checkpoint is taken when a replay would take longer than this
 */
public record Protection(
    Origin origin,
    CompletableFuture<Takeover> takeover,
    boolean strictReplay,
    Duration replayLimit) {}
