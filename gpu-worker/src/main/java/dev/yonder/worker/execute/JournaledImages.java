package dev.yonder.worker.execute;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.MalformedFrameException;
import dev.yonder.protocol.stream.SideCall;
import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import java.util.function.Consumer;

/**
 * The images that earlier workers took from their nodes' caches, which they put in the journal as
 * {@link SideCall#IMAGE} frames. Thread-safe.
 */
final class JournaledImages {
  private static final int PIECE_BYTES = 1 << 20;
  private static final int SLOTS = 4;
  private static final int TAIL = CallFrame.HEADER_BYTES + SLOTS * Long.BYTES;

  private record Arriving(Image image, long bytes) {}

  /** By the frame that staged them. */
  private final Map<Long, Arriving> images = new HashMap<>();

  static void write(long sequence, Image image, Consumer<CallFrame> journal) {
    try (Arena arena = Arena.ofConfined()) {
      long address = Native.allocate(arena, TAIL + PIECE_BYTES);
      CallFrame frame = new CallFrame();
      frame.wrap(address);
      for (long offset = 0; offset < image.size; offset += PIECE_BYTES) {
        int length = (int) Math.min(PIECE_BYTES, image.size - offset);
        Native.putInt(address, TAIL + ((length + 7) & ~7));
        Native.putInt(address + 4, SideCall.IMAGE);
        long[] slots = {sequence, image.size, offset, length};
        for (int slot = 0; slot < SLOTS; slot++) {
          Native.putLong(address + CallFrame.HEADER_BYTES + (long) slot * Long.BYTES, slots[slot]);
        }
        Native.copy(image.address + offset, address + TAIL, length);
        journal.accept(frame);
      }
    }
  }

  /** A worker may have died midway, and the next have begun the same image again. */
  synchronized void add(CallFrame frame) {
    frame.begin(SLOTS);
    long sequence = frame.nextSlot();
    long size = frame.nextSlot();
    long offset = frame.nextSlot();
    int length = frame.nextLength();
    Arriving sofar =
        offset == 0 && size > 0 && size <= Integer.MAX_VALUE
            ? new Arriving(new Image(size), 0)
            : images.get(sequence);
    if (sofar == null || offset != sofar.bytes || length > sofar.image.size - offset) {
      throw new MalformedFrameException("a piece of call " + sequence + "'s image is out of place");
    }
    Native.copy(frame.nextTail(length), sofar.image.address + offset, length);
    Arriving earlier = images.put(sequence, new Arriving(sofar.image, offset + length));
    if (earlier != null && offset == 0) {
      earlier.image.release();
    }
  }

  synchronized Optional<Image> take(long sequence) {
    Arriving found = images.remove(sequence);
    if (found != null && found.bytes < found.image.size) {
      found.image.release();
      return Optional.empty();
    }
    return Optional.ofNullable(found).map(Arriving::image);
  }
}
