package dev.yonder.journal.store;

import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.JournalException.Kind;

/** The refusals that every store gives in the same words. */
public final class Refusals {
  private Refusals() {}

  public static JournalException invalid(String reason) {
    return new JournalException(Kind.INVALID, reason);
  }

  public static JournalException superseded(Writer writer, long epoch) {
    return new JournalException(
        Kind.FENCED,
        "epoch %d of %s was superseded by epoch %d"
            .formatted(writer.epoch(), writer.client(), epoch));
  }

  public static JournalException deleted(String client) {
    return new JournalException(Kind.FENCED, "the journal of " + client + " was deleted");
  }

  public static JournalException outOfOrder(long index, long nextIndex) {
    return invalid("the next record is %d, not %d".formatted(nextIndex, index));
  }

  public static JournalException rewritten(long index) {
    return invalid("record " + index + " is already stored, with other bytes");
  }

  public static JournalException missingChunk(String key) {
    return invalid("there is no chunk " + key);
  }

  public static JournalException damaged(String what) {
    return invalid(what + " is damaged");
  }

  public static void requireRecord(long index, long firstIndex, long nextIndex)
      throws JournalException {
    if (index < firstIndex || index >= nextIndex) {
      throw invalid(
          "there is no record %d: the first is %d and the next will be %d"
              .formatted(index, firstIndex, nextIndex));
    }
  }

  public static void requireCheckpointIndex(long index, long firstIndex, long nextIndex)
      throws JournalException {
    if (index < firstIndex || index > nextIndex) {
      throw invalid(
          "a checkpoint's first index must be from %d to %d, not %d"
              .formatted(firstIndex, nextIndex, index));
    }
  }
}
