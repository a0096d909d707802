package dev.yonder.worker.journal;

import dev.yonder.protocol.journal.Journal;
import java.util.Optional;

/**
 * What earlier workers left in a journal: perhaps a checkpoint, and the frames from its cut, which
 * is {@code start}, up to {@code end}.
 */
public record History(
    Journal journal,
    Optional<Manifest> checkpoint,
    long firstIndex,
    long nextIndex,
    Cursor start,
    Cursor end) {

  /** Fences the earlier workers, so that what is found is final. */
  public static History open(Journal journal) {
    Journal.Contents contents = Retries.required(journal::open);
    Optional<Manifest> checkpoint = contents.manifest().map(Manifest::read);
    Cursor start = checkpoint.map(Manifest::cut).orElse(Cursor.START);
    long first = contents.firstIndex();
    long next = contents.nextIndex();
    Cursor end = first == next ? start : read(journal, next - 1).end();
    return new History(journal, checkpoint, first, next, start, end);
  }

  /** For the first worker, which has nothing to wait for. */
  public static History empty(Journal journal) {
    return new History(journal, Optional.empty(), 0, 0, Cursor.START, Cursor.START);
  }

  private static JournalRecord read(Journal journal, long index) {
    return JournalRecord.read(Retries.required(() -> journal.read(index)));
  }
}
