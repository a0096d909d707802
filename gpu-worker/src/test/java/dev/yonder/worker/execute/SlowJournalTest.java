package dev.yonder.worker.execute;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.worker.journal.Cursor;
import dev.yonder.worker.journal.History;
import dev.yonder.worker.journal.Replay;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class SlowJournalTest {
  /** It answers no read until it is released, and then says that a newer epoch has it. */
  private static final class StuckJournal implements Journal {
    final CompletableFuture<Void> released = new CompletableFuture<>();

    @Override
    public ByteBuffer read(long index) throws JournalException {
      released.join();
      throw new JournalException(JournalException.Kind.FENCED, "fenced");
    }

    @Override
    public Contents open() {
      throw new UnsupportedOperationException();
    }

    @Override
    public void append(long index, ByteBuffer record) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void putChunk(String key, ByteBuffer bytes) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void getChunk(String key, ByteBuffer into) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void commitCheckpoint(long firstIndex, ByteBuffer manifest, Set<String> chunks) {
      throw new UnsupportedOperationException();
    }

    @Override
    public void dropUncommittedChunks() {}

    @Override
    public void close() {}
  }

  @Test
  void aWorkerThatIsStillReadingItsJournalIsNotSilent() {
    StuckJournal journal = new StuckJournal();
    History history = new History(journal, Optional.empty(), 0, 1, Cursor.START, Cursor.START);
    Takeover takeover = new Takeover(history, true, 0, 0, Optional.empty());
    TestWorker worker =
        TestWorker.journaled(
            calls ->
                new Protection(
                    new Origin(
                        Optional.empty(),
                        Cursor.START,
                        new Replay(Arena.global(), journal, 0, Cursor.START, calls)),
                    CompletableFuture.completedFuture(takeover),
                    false,
                    Duration.ofMinutes(1)));

    assertThat(worker.nextOnSideLane().notice()).isEqualTo(Notice.ACKNOWLEDGEMENT);

    journal.released.complete(null);
    assertThat(worker.awaitEnd().reason()).isEqualTo("fenced");
    worker.disconnect();
  }
}
