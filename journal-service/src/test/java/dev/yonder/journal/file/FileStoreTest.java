package dev.yonder.journal.file;

import static dev.yonder.journal.Samples.assertRefused;
import static dev.yonder.journal.Samples.bytes;
import static dev.yonder.protocol.journal.JournalException.Kind.FULL;
import static dev.yonder.protocol.journal.JournalException.Kind.INVALID;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.yonder.journal.store.Blob;
import dev.yonder.journal.store.Frame;
import dev.yonder.journal.store.JournalStore;
import dev.yonder.journal.store.JournalStore.Checkpoint;
import dev.yonder.journal.store.Space;
import dev.yonder.journal.store.Writer;
import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.JournalWire;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.Arrays;
import java.util.Set;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What crashes and disks can do to the files. */
class FileStoreTest {
  private static final Writer WRITER = new Writer("client", 1);
  private static final int FRAME_BYTES = Frame.HEADER_BYTES + 100;

  private final ByteBuffer room = ByteBuffer.allocate(Journal.MAX_BYTES + Frame.HEADER_BYTES);
  private final Space space = new Space(Long.MAX_VALUE);
  @TempDir private Path folder;
  private JournalStore store;

  @BeforeEach
  void open() throws IOException {
    store = FileStore.open(Disk.open(folder, false, 0, space), InstantSource.system());
  }

  @AfterEach
  void close() throws IOException {
    store.close();
  }

  @Test
  void aWriteTornAtAnyByteIsDroppedAndCanBeRepeated() throws Exception {
    append(0, 2);
    byte[] whole = Files.readAllBytes(segment(0));
    for (int length = 0; length < whole.length; length++) {
      Files.deleteIfExists(segment(1));
      restartWith(segment(0), Arrays.copyOf(whole, length));
      long survivors = length / FRAME_BYTES;
      assertThat(store.open(WRITER).nextIndex()).isEqualTo(survivors);
      append(survivors, 2);
      assertThat(read(0)).isEqualTo(bytes(0));
      assertThat(read(1)).isEqualTo(bytes(1));
      assertThat(space.usedBytes()).isEqualTo(Disk.sizeOf(folder));
    }
  }

  @Test
  void aLastRecordThatAPowerCutLeftAsZerosIsDropped() throws Exception {
    append(0, 2);
    byte[] whole = Files.readAllBytes(segment(0));
    for (int start : new int[] {FRAME_BYTES + 50, FRAME_BYTES}) {
      Arrays.fill(whole, start, whole.length, (byte) 0);
      restartWith(segment(0), whole);
      assertThat(store.open(WRITER).nextIndex()).isEqualTo(1);
    }
  }

  @Test
  void damageBeforeTheLastRecordIsNotTakenForATornWrite() throws Exception {
    append(0, 3);
    byte[] whole = Files.readAllBytes(segment(0));
    whole[FRAME_BYTES + 17] ^= 1;
    restartWith(segment(0), whole);
    assertRefused(INVALID, "record 1 is damaged", () -> store.open(WRITER));
    assertThat(segment(0)).hasBinaryContent(whole);
    store.delete(WRITER.client());
    assertThat(folder.resolve("clients")).isEmptyDirectory();
  }

  @Test
  void aTornChunkCannotBeCommittedUntilItIsPutAgain() throws Exception {
    store.putChunk(WRITER, "a", Blob.of(bytes(0)));
    restartWith(folder.resolve("clients/client/chunks/a"), new byte[FRAME_BYTES]);
    Checkpoint checkpoint = new Checkpoint(0, Blob.of(bytes(1)), Set.of("a"));
    assertRefused(INVALID, "chunk a is damaged", () -> store.commit(WRITER, checkpoint));
    store.putChunk(WRITER, "a", Blob.of(bytes(0)));
    store.commit(WRITER, checkpoint);
    assertThat(store.getChunk(WRITER, "a", room).bytes()).isEqualTo(bytes(0));
  }

  @Test
  void anotherFormatIsRefusedByItsNumber() throws Exception {
    append(0, 1);
    ByteBuffer stored = ByteBuffer.wrap(Files.readAllBytes(segment(0))).order(LITTLE_ENDIAN);
    stored.putShort(4, (short) 2).putInt(24, JournalWire.checksum(stored.slice(0, 24)));
    restartWith(segment(0), stored.array());
    assertRefused(INVALID, "stored in format 2", () -> store.open(WRITER));
  }

  @Test
  void aLongLogSpansSegmentsAndIsTrimmedByThem() throws Exception {
    Blob large = Blob.of(bytes(0, Journal.MAX_BYTES));
    for (int index = 0; index < 9; index++) {
      store.append(WRITER, index, large);
    }
    append(9, 10);
    close();
    open();
    assertThat(read(7)).isEqualTo(large.bytes());
    store.commit(WRITER, new Checkpoint(9, Blob.of(bytes(0)), Set.of()));
    assertThat(Disk.list(segment(0).getParent())).containsExactly(segment(8));
    assertThat(read(9)).isEqualTo(bytes(9));
    assertThat(space.usedBytes()).isEqualTo(Disk.sizeOf(folder));
  }

  @Test
  void aFullDiskIsFullAndTheWriteCanBeRepeated() throws Exception {
    store.open(WRITER);
    long used = space.usedBytes();
    Files.createSymbolicLink(segment(0), Path.of("/dev/full"));
    assertRefused(FULL, "no space left", () -> append(0, 1));
    assertThat(space.usedBytes()).isEqualTo(used);
    append(0, 1);
    assertThat(read(0)).isEqualTo(bytes(0));
  }

  @Test
  void theSpaceKeptFreeStillLetsAJournalBeOpenedAndTrimmed() throws Exception {
    append(0, 1);
    close();
    store = FileStore.open(Disk.open(folder, false, Long.MAX_VALUE, space), InstantSource.system());
    Writer next = new Writer("client", 2);
    assertRefused(FULL, "keep-free", () -> store.append(next, 1, Blob.of(bytes(1))));
    store.commit(next, new Checkpoint(1, Blob.of(bytes(0)), Set.of()));
    assertThat(segment(0)).doesNotExist();
  }

  @Test
  void tombstonesExpire() throws Exception {
    store.delete("client");
    close();
    InstantSource later =
        InstantSource.offset(InstantSource.system(), JournalStore.TOMBSTONE_LIFE.plusDays(1));
    store = FileStore.open(Disk.open(folder, false, 0, space), later);
    assertThat(folder.resolve("deleted")).isEmptyDirectory();
  }

  @Test
  void aFolderInOtherUseIsRefused(@TempDir Path other) throws Exception {
    assertThatIOException()
        .isThrownBy(() -> Disk.open(folder, false, 0, space))
        .withMessageContaining("another journal service");
    Path notes = Files.createFile(Files.createDirectory(other.resolve("scratch")).resolve("notes"));
    assertThatIOException()
        .isThrownBy(() -> Disk.open(other, false, 0, space))
        .withMessageContaining("not a journal's");
    assertThat(notes).exists();
  }

  private void append(long from, long to) throws Exception {
    for (long index = from; index < to; index++) {
      store.append(WRITER, index, Blob.of(bytes(index)));
    }
  }

  private ByteBuffer read(long index) throws Exception {
    return store.read(WRITER, index, room.clear()).bytes();
  }

  private void restartWith(Path file, byte[] content) throws IOException {
    close();
    Files.write(file, content);
    open();
  }

  private Path segment(long firstIndex) {
    return folder.resolve("clients/client/records/%019d".formatted(firstIndex));
  }
}
