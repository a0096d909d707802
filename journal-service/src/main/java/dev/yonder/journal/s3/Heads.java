package dev.yonder.journal.s3;

import dev.yonder.journal.s3.Bucket.Fetched;
import dev.yonder.journal.s3.Bucket.Listed;
import dev.yonder.journal.store.Blob;
import dev.yonder.journal.store.Frame;
import dev.yonder.journal.store.Refusals;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.service.Secrets;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.List;
import java.util.Optional;

/** The objects {@code heads/CLIENT}, each changed only by compare-and-set. Thread-safe. */
final class Heads {
  /** Given the current head, returns the next, or an equal one to change nothing. */
  interface Change {
    Head apply(Head current) throws JournalException, IOException;
  }

  /** A head as it was read. The version is empty if none was stored. */
  record Seen(Head head, Optional<String> version) {}

  private static final String FOLDER = "heads/";
  private static final int ATTEMPTS = 100;

  private final Bucket bucket;

  Heads(Bucket bucket) {
    this.bucket = bucket;
  }

  Seen read(String client) throws JournalException, IOException {
    Optional<Fetched> stored = bucket.get(FOLDER + client);
    return stored.isEmpty()
        ? new Seen(Head.NEW, Optional.empty())
        : new Seen(Head.decode(stored.get().bytes()), Optional.of(stored.get().version()));
  }

  /**
   * Applies the change to the head that was seen, and to newer ones until it wins. A put whose
   * answer was lost looks like a lost race, so a change must recognise its own result.
   */
  Head change(String client, Seen first, Change change) throws JournalException, IOException {
    Seen seen = first;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      Head next = change.apply(seen.head());
      if (next.equals(seen.head()) || put(FOLDER + client, seen.version(), next.encode())) {
        return next;
      }
      seen = read(client);
    }
    throw new IOException("the journal of " + client + " kept changing under this write");
  }

  /** Works on a damaged head too. */
  void markDeleted(String client) throws JournalException, IOException {
    String name = FOLDER + client;
    for (int attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (put(name, bucket.get(name).map(Fetched::version), Head.DELETED.encode())) {
        return;
      }
    }
    throw new IOException("the journal of " + client + " kept changing under its deletion");
  }

  /** A deleted head has no runs, so it is smaller than any other. */
  void dropTombstonesBefore(Instant expired) throws IOException {
    long tombstoneBytes = Bucket.sizeOf(Head.DELETED.encode());
    bucket.delete(
        bucket.list(FOLDER).stream()
            .filter(head -> head.bytes() == tombstoneBytes && head.modified().isBefore(expired))
            .map(Listed::name)
            .toList());
  }

  /** A server that ignores conditions would let two epochs write, and say nothing. */
  void requireConditionalPuts() throws JournalException, IOException {
    String name = "probes/" + Secrets.random(8);
    ByteBuffer[] probe = Frame.around(Frame.HEAD, 0, Blob.of(ByteBuffer.allocate(0)));
    bucket.create(name, probe);
    try {
      if (bucket.create(name, probe) || bucket.replace(name, "\"" + "0".repeat(32) + "\"", probe)) {
        throw Refusals.invalid(
            "this S3 server ignores If-None-Match or If-Match on a put, and fencing needs both");
      }
    } finally {
      bucket.delete(List.of(name));
    }
  }

  private boolean put(String name, Optional<String> version, ByteBuffer[] parts)
      throws JournalException, IOException {
    return version.isPresent()
        ? bucket.replace(name, version.get(), parts)
        : bucket.create(name, parts);
  }
}
