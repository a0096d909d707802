package dev.yonder.journal;

import static dev.yonder.journal.Samples.assertRefused;
import static dev.yonder.journal.Samples.bytes;
import static dev.yonder.protocol.journal.JournalException.Kind.FENCED;
import static dev.yonder.protocol.journal.JournalException.Kind.FULL;
import static dev.yonder.protocol.journal.JournalException.Kind.INVALID;
import static dev.yonder.protocol.journal.JournalException.Kind.UNAVAILABLE;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.protocol.journal.GrpcJournal;
import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.Journal.Contents;
import dev.yonder.protocol.journal.JournalAdmin;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.JournalKeys;
import dev.yonder.protocol.service.Secrets;
import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/** What a worker can rely on from every store, tested through the service and its client. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
public abstract class JournalContract {
  private static final int MEBIBYTE = 1 << 20;
  private static final String STORED = "yonder_journal_stored_bytes";

  protected RunningJournal service;
  protected String client;
  protected Journal journal;

  /** Makes an empty store, and returns the settings that choose it. */
  protected abstract List<String> newStore() throws Exception;

  /** Changes the last byte of what is stored for this client's record 0, and for its one chunk. */
  protected abstract void damageRecordAndChunk() throws Exception;

  /** Counted in the store itself. */
  protected abstract long bytesStoredForClient() throws Exception;

  /** Where another worker may find the journal, if the store allows more than one service. */
  protected RunningJournal anotherReplica() {
    return service;
  }

  protected void dropStore() throws Exception {}

  @BeforeAll
  void start() throws Exception {
    List<String> settings = new ArrayList<>(newStore());
    settings.add("max-bytes=40MB");
    service = new RunningJournal(settings);
  }

  @AfterAll
  void stop() throws Exception {
    if (service != null) {
      service.close();
    }
    dropStore();
  }

  @BeforeEach
  void newClient() {
    client = "client-" + Secrets.random(4);
    journal = service.journal(client, 1);
  }

  @AfterEach
  void deleteClient() throws Exception {
    service.delete(client);
  }

  @Test
  void aNewJournalIsEmpty() throws Exception {
    assertThat(journal.open()).isEqualTo(new Contents(0, 0, Optional.empty()));
    assertRefused(INVALID, "no record 0", () -> journal.read(0));
    assertRefused(INVALID, "no chunk a", () -> journal.getChunk("a", bytes(0)));
  }

  @Test
  void recordsOfEverySizeComeBackAsTheyWent() throws Exception {
    int[] lengths = {0, 1, 127, 128, 40_000, Journal.MAX_BYTES};
    for (int index = 0; index < lengths.length; index++) {
      journal.append(index, bytes(index, lengths[index]));
    }
    for (int index = 0; index < lengths.length; index++) {
      assertThat(journal.read(index)).isEqualTo(bytes(index, lengths[index]));
    }
    assertRefused(INVALID, "at once", () -> journal.append(6, bytes(6, Journal.MAX_BYTES + 1)));
    assertThat(service.metric("yonder_journal_calls_seconds_count{call=\"read\",result=\"ok\"}"))
        .isGreaterThanOrEqualTo(lengths.length);
  }

  @Test
  void nativeBuffersAreUsedFromTheirPositionWhichStays() throws Exception {
    try (Arena arena = Arena.ofConfined()) {
      ByteBuffer source = arena.allocate(MEBIBYTE + 7).asByteBuffer().position(7);
      source.duplicate().put(bytes(1, MEBIBYTE));
      ByteBuffer target = arena.allocate(MEBIBYTE + 3).asByteBuffer().position(3);
      journal.append(0, source);
      journal.putChunk("a", source);
      journal.getChunk("a", target);
      assertThat(List.of(source, target, journal.read(0))).containsOnly(bytes(1, MEBIBYTE));
    }
  }

  @Test
  void onlyTheLastRecordMayBeRepeated() throws Exception {
    journal.append(0, bytes(0));
    journal.append(1, bytes(1));
    anotherReplica().journal(client, 1).append(1, bytes(1));
    assertRefused(INVALID, "other bytes", () -> journal.append(1, bytes(9)));
    assertRefused(INVALID, "next record is 2, not 0", () -> journal.append(0, bytes(0)));
    assertRefused(INVALID, "next record is 2, not 3", () -> journal.append(3, bytes(3)));
    assertThat(journal.open().nextIndex()).isEqualTo(2);
    assertThat(journal.read(1)).isEqualTo(bytes(1));
  }

  @Test
  void aCheckpointDropsEarlierRecordsAndOtherChunks() throws Exception {
    journal.append(0, bytes(0, MEBIBYTE));
    journal.putChunk("kept", bytes(10));
    journal.putChunk("old", bytes(11, MEBIBYTE));
    journal.commitCheckpoint(0, bytes(20), Set.of("kept", "old"));
    journal.append(1, bytes(1));
    journal.append(2, bytes(2));
    journal.putChunk("new", bytes(12));
    journal.putChunk("new", bytes(12));
    journal.putChunk("unused", bytes(13, MEBIBYTE));
    journal.commitCheckpoint(2, bytes(21), Set.of("kept", "new"));
    journal.commitCheckpoint(2, bytes(21), Set.of("kept", "new"));

    Journal next = anotherReplica().journal(client, 2);
    assertThat(next.open()).isEqualTo(new Contents(2, 3, Optional.of(bytes(21))));
    assertThat(next.read(2)).isEqualTo(bytes(2));
    assertThat(chunk(next, "kept", 100)).isEqualTo(bytes(10));
    assertThat(chunk(next, "new", 100)).isEqualTo(bytes(12));
    assertRefused(INVALID, "no record 1", () -> next.read(1));
    assertRefused(INVALID, "no chunk old", () -> chunk(next, "old", MEBIBYTE));
    assertRefused(INVALID, "100 bytes, not 99", () -> chunk(next, "new", 99));
    assertThat(bytesStoredForClient()).isBetween(400L, 2000L);
  }

  @Test
  void aCheckpointThatIsGivenUpFreesItsChunksAndCanBeBegunAgain() throws Exception {
    journal.dropUncommittedChunks();
    journal.append(0, bytes(0));
    journal.putChunk("kept", bytes(10));
    journal.commitCheckpoint(0, bytes(20), Set.of("kept"));
    long storedBefore = bytesStoredForClient();
    double countedBefore = service.metric(STORED);
    journal.putChunk("new", bytes(11, MEBIBYTE));

    journal.dropUncommittedChunks();
    journal.dropUncommittedChunks();

    assertThat(bytesStoredForClient()).isEqualTo(storedBefore);
    assertThat(service.metric(STORED)).isLessThanOrEqualTo(countedBefore);
    assertThat(journal.open()).isEqualTo(new Contents(0, 1, Optional.of(bytes(20))));
    assertThat(journal.read(0)).isEqualTo(bytes(0));
    Set<String> both = Set.of("kept", "new");
    assertRefused(INVALID, "no chunk new", () -> journal.commitCheckpoint(1, bytes(21), both));
    journal.putChunk("new", bytes(11, MEBIBYTE));
    journal.commitCheckpoint(1, bytes(21), both);
    assertThat(chunk(journal, "kept", 100)).isEqualTo(bytes(10));
    assertThat(chunk(journal, "new", MEBIBYTE)).isEqualTo(bytes(11, MEBIBYTE));
  }

  @Test
  void aRefusedCheckpointLeavesTheLastOne() throws Exception {
    journal.append(0, bytes(0));
    journal.commitCheckpoint(1, bytes(0, 0), Set.of());
    journal.append(0, bytes(0));
    assertRefused(INVALID, "no chunk a", () -> journal.commitCheckpoint(1, bytes(2), Set.of("a")));
    assertRefused(INVALID, "not 2", () -> journal.commitCheckpoint(2, bytes(2), Set.of()));
    assertRefused(INVALID, "not 0", () -> journal.commitCheckpoint(0, bytes(2), Set.of()));
    assertThat(journal.open()).isEqualTo(new Contents(1, 1, Optional.of(bytes(0, 0))));
  }

  @Test
  void chunksAndRecordsComeFromSeveralThreadsAtOnce() throws Exception {
    Set<String> keys = new HashSet<>();
    try (ExecutorService threads = Executors.newCachedThreadPool()) {
      List<Future<?>> puts = new ArrayList<>();
      for (int number = 0; number < 8; number++) {
        String key = Integer.toString(number);
        ByteBuffer chunk = bytes(number, 4 * MEBIBYTE);
        keys.add(key);
        puts.add(
            threads.submit(
                () -> {
                  journal.putChunk(key, chunk);
                  return null;
                }));
      }
      for (int index = 0; index < 20; index++) {
        journal.append(index, bytes(index));
      }
      for (Future<?> put : puts) {
        put.get();
      }
    }
    journal.commitCheckpoint(5, bytes(0), keys);
    for (String key : keys) {
      assertThat(chunk(journal, key, 4 * MEBIBYTE))
          .isEqualTo(bytes(Long.parseLong(key), 4 * MEBIBYTE));
    }
    assertThat(journal.read(19)).isEqualTo(bytes(19));
  }

  @Test
  void aNewerEpochFencesTheOlderAndDropsItsUnfinishedCheckpoint() throws Exception {
    journal.append(0, bytes(0));
    journal.putChunk("unfinished", bytes(1, MEBIBYTE));
    Journal next = anotherReplica().journal(client, 3);
    assertThat(next.open().nextIndex()).isEqualTo(1);
    assertFenced(journal, "superseded by epoch 3");
    assertFenced(service.journal(client, 2), "superseded by epoch 3");
    next.append(1, bytes(5));
    assertThat(List.of(next.read(0), next.read(1))).containsExactly(bytes(0), bytes(5));
    assertThat(bytesStoredForClient()).isLessThan(MEBIBYTE);
  }

  @Test
  void aTakeoverSeesExactlyWhatABusyWriterWasPromised() throws Exception {
    try (ExecutorService thread = Executors.newSingleThreadExecutor()) {
      for (int epoch = 1; epoch <= 8; epoch++) {
        Journal old = service.journal(client, epoch);
        CountDownLatch writing = new CountDownLatch(2);
        Future<Long> acknowledged = thread.submit(() -> appendUntilFenced(old, writing));
        writing.await();
        long seen = anotherReplica().journal(client, epoch + 1).open().nextIndex();
        // The last write may be stored, and its writer fenced before it learns that.
        assertThat(seen).isBetween(acknowledged.get(), acknowledged.get() + 1);
        assertThat(service.journal(client, epoch + 1).open().nextIndex()).isEqualTo(seen);
      }
    }
    Journal last = service.journal(client, 10);
    for (long index = last.open().nextIndex() - 1; index >= 0; index--) {
      assertThat(last.read(index)).isEqualTo(bytes(index));
    }
  }

  @Test
  void aRestartInTheMiddleOfACheckpointLosesNothing() throws Exception {
    Journal current = service.journal(client, 2);
    current.append(0, bytes(0));
    current.commitCheckpoint(1, bytes(10), Set.of());
    current.append(1, bytes(1));
    current.putChunk("a", bytes(11));
    service.stop();
    assertRefused(UNAVAILABLE, service.target(), () -> current.append(2, bytes(2)));
    service.startAgain();

    assertFenced(journal, "superseded");
    current.append(1, bytes(1));
    current.append(2, bytes(2));
    assertThat(current.open()).isEqualTo(new Contents(1, 3, Optional.of(bytes(10))));
    current.commitCheckpoint(2, bytes(12), Set.of("a"));
    assertThat(chunk(current, "a", 100)).isEqualTo(bytes(11));
    assertThat(current.read(2)).isEqualTo(bytes(2));
  }

  @Test
  void aDeletedJournalIsGoneAndFencesEveryEpochEvenAfterARestart() throws Exception {
    journal.append(0, bytes(0));
    journal.putChunk("a", bytes(1));
    journal.commitCheckpoint(0, bytes(2), Set.of("a"));
    anotherReplica().delete(client);
    service.delete(client);
    assertFenced(journal, "deleted");
    service.stop();
    service.startAgain();
    assertFenced(service.journal(client, 7), "deleted");
    assertThat(bytesStoredForClient()).isZero();
    assertThat(service.metric(STORED)).isZero();
  }

  @Test
  void aFullStoreKeepsNothingOfAWriteAndACheckpointMakesRoom() throws Exception {
    ByteBuffer large = bytes(0, Journal.MAX_BYTES);
    for (int index = 0; index < 4; index++) {
      journal.append(index, large);
    }
    double used = service.metric(STORED);
    assertRefused(FULL, "max-bytes", () -> journal.append(4, large));
    assertRefused(FULL, "max-bytes", () -> journal.putChunk("a", large));
    assertThat(service.metric(STORED)).isEqualTo(used);
    assertThat(journal.open().nextIndex()).isEqualTo(4);
    journal.commitCheckpoint(4, bytes(1), Set.of());
    journal.append(4, large);
    assertThat(journal.read(4)).isEqualTo(large);
  }

  @Test
  void damageIsReportedAndNeverServed() throws Exception {
    journal.append(0, bytes(0));
    journal.putChunk("a", bytes(1));
    damageRecordAndChunk();
    assertRefused(INVALID, "record 0 is damaged", () -> journal.read(0));
    assertRefused(INVALID, "chunk a is damaged", () -> chunk(journal, "a", 100));
  }

  @Test
  void aKeyOpensOnlyItsOwnClientsJournal() throws Exception {
    String otherKey = JournalKeys.of(RunningJournal.TOKEN, "client-other");
    try (Journal intruder = GrpcJournal.connect(service.target(), otherKey, client, 2);
        JournalAdmin admin = JournalAdmin.connect(service.target(), otherKey)) {
      assertRefused(INVALID, "not this client's key", intruder::open);
      assertRefused(INVALID, "node token", () -> admin.delete(client));
    }
    journal.append(0, bytes(0));
    assertThat(journal.open().nextIndex()).isEqualTo(1);
  }

  @Test
  void badNamesAndNumbersAreRefused() {
    assertRefused(INVALID, "chunk's key", () -> journal.putChunk("../a", bytes(0)));
    assertRefused(INVALID, "chunk's key", () -> journal.getChunk("", bytes(0)));
    assertRefused(INVALID, "client's id", () -> service.journal("..", 1).open());
    assertRefused(INVALID, "client's id", () -> service.delete("a/b"));
    assertRefused(INVALID, "epoch is 1 or more", () -> service.journal(client, 0).open());
    assertRefused(INVALID, "index is 0 or more", () -> journal.append(-1, bytes(0)));
  }

  private static long appendUntilFenced(Journal journal, CountDownLatch writing) throws Exception {
    long index = journal.open().nextIndex();
    try {
      for (; ; index++) {
        journal.append(index, bytes(index));
        writing.countDown();
      }
    } catch (JournalException e) {
      assertThat(e.kind()).isEqualTo(FENCED);
      return index;
    } finally {
      writing.countDown();
      writing.countDown();
    }
  }

  private static void assertFenced(Journal stale, String why) {
    assertRefused(FENCED, why, stale::open);
    assertRefused(FENCED, why, stale::dropUncommittedChunks);
    assertRefused(FENCED, why, () -> stale.append(1, bytes(1)));
    assertRefused(FENCED, why, () -> stale.putChunk("b", bytes(1)));
    assertRefused(FENCED, why, () -> stale.commitCheckpoint(1, bytes(1), Set.of()));
  }

  private static ByteBuffer chunk(Journal journal, String key, int length) throws Exception {
    ByteBuffer into = ByteBuffer.allocate(length);
    journal.getChunk(key, into);
    return into;
  }
}
