package dev.yonder.worker.execute;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.worker.checkpoint.Chunks;
import dev.yonder.worker.checkpoint.Script;
import dev.yonder.worker.checkpoint.Step;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.journal.Cursor;
import dev.yonder.worker.journal.Manifest;
import dev.yonder.worker.journal.Retries;
import dev.yonder.worker.journal.SupersededException;
import dev.yonder.worker.journal.UnrecoverableException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionException;

/** Writes a checkpoint's script and manifest to the journal, and reads them back. */
record CheckpointStore(Journal journal, Chunks chunks) {
  void commit(List<Step> steps, Cursor cut, long firstIndex) throws JournalException {
    Contents script;
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocateFrom(JAVA_BYTE, Script.encode(steps));
      script = chunks.store(Chunks.Side.HOST, bytes.address(), bytes.byteSize()).join();
    }
    Set<String> keys = new HashSet<>(script.keys());
    for (Step step : steps) {
      switch (step) {
        case Step.Stage stage -> keys.addAll(stage.image().keys());
        case Step.Write write -> keys.addAll(write.contents().keys());
        case Step.Global global -> keys.addAll(global.contents().keys());
        default -> {}
      }
    }
    // Whether or not the commit's answer comes, the journal may drop all other chunks.
    chunks.retain(keys);
    Manifest manifest = new Manifest(cut, script.size(), script.keys());
    Retries.patiently(
        () -> {
          journal.commitCheckpoint(firstIndex, manifest.encode(), keys);
          return true;
        });
  }

  /** On the executing thread. Returns the bytes of state. */
  long restore(Manifest manifest, Machine machine) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment script = arena.allocate(manifest.scriptBytes());
      Contents contents = new Contents(manifest.scriptBytes(), manifest.script());
      chunks.load(Chunks.Side.HOST, script.address(), contents).join();
      return new Restorer(machine, chunks).restore(Script.decode(script.toArray(JAVA_BYTE)));
    } catch (CompletionException | CudaException e) {
      Throwable cause = e instanceof CompletionException && e.getCause() != null ? e.getCause() : e;
      if (cause instanceof SupersededException superseded) {
        throw superseded;
      }
      throw new UnrecoverableException("the checkpoint cannot be restored: " + cause.getMessage());
    }
  }
}
