package dev.yonder.worker.checkpoint;

import dev.yonder.protocol.journal.Journal;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.journal.Manifest;
import dev.yonder.worker.journal.Retries;
import java.nio.ByteBuffer;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** The checkpoint that a journal has. */
public final class JournalCheckpoint implements Saved {
  private final Journal journal;
  private final Manifest manifest;
  private final Set<String> keys = ConcurrentHashMap.newKeySet();

  public JournalCheckpoint(Journal journal, Manifest manifest) {
    this.journal = journal;
    this.manifest = manifest;
  }

  @Override
  public Contents script() {
    return new Contents(manifest.scriptBytes(), manifest.script());
  }

  @Override
  public void read(String key, ByteBuffer into) {
    Retries.required(
        () -> {
          journal.getChunk(key, into);
          return keys.add(key);
        });
  }

  @Override
  public Set<String> finish() {
    return keys;
  }
}
