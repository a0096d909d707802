package dev.yonder.worker.checkpoint;

import dev.yonder.worker.checkpoint.Step.Contents;
import java.util.concurrent.CompletableFuture;

/** Where a snapshot's bytes go: to the journal, or to another worker. */
public interface Sink {
  /**
   * The memory must stay as it is until the future is done, or for another worker until it has all.
   *
   * @param scan what each chunk must pass
   */
  CompletableFuture<Contents> store(Chunks.Side side, long address, long size, AddressScan scan);

  /** Whether these bytes are there already. */
  boolean areStored(Contents contents);
}
