package dev.yonder.journal.store;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toUnmodifiableSet;

import dev.yonder.journal.store.JournalStore.Checkpoint;
import dev.yonder.protocol.journal.JournalException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.Stream;

/** A stored checkpoint: the manifest's frame, then the frame of its chunks' names. */
public final class CheckpointFormat {
  private static final String WHAT = "the checkpoint";

  private CheckpointFormat() {}

  public static ByteBuffer[] encode(Checkpoint checkpoint) {
    Blob names = Blob.of(UTF_8.encode(String.join("\n", checkpoint.chunks())));
    return Stream.of(
            Frame.around(Frame.MANIFEST, checkpoint.firstIndex(), checkpoint.manifest()),
            Frame.around(Frame.CHUNK_LIST, checkpoint.firstIndex(), names))
        .flatMap(Arrays::stream)
        .toArray(ByteBuffer[]::new);
  }

  public static Checkpoint decode(ByteBuffer bytes) throws JournalException {
    long firstIndex = Frame.peek(bytes, WHAT).number();
    Blob manifest = Frame.take(bytes, Frame.MANIFEST, firstIndex, WHAT);
    Blob names = Frame.take(bytes, Frame.CHUNK_LIST, firstIndex, WHAT);
    return new Checkpoint(
        firstIndex,
        manifest,
        UTF_8.decode(names.bytes()).toString().lines().collect(toUnmodifiableSet()));
  }
}
