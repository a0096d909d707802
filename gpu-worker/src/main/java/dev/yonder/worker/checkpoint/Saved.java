package dev.yonder.worker.checkpoint;

import dev.yonder.worker.checkpoint.Step.Contents;
import java.nio.ByteBuffer;
import java.util.Set;

/** A state that can be restored: a journal's checkpoint, or what another worker hands over. */
public interface Saved {
  Contents script();

  /** From any thread. The buffer has exactly as much room as the chunk has bytes. */
  void read(String key, ByteBuffer into);

  /**
   * All has been read. Throws if it cannot be trusted after all.
   *
   * @return the chunks that the journal is now known to have
   */
  Set<String> finish();
}
