package dev.yonder.worker.checkpoint;

import java.lang.foreign.MemorySegment;
import java.util.List;

/** One step of the script that restores a checkpoint. Steps are taken in order. */
public sealed interface Step {
  /** Bytes in the journal: the keys of chunks of {@link Chunks#BYTES} each, but for the last. */
  record Contents(long size, List<String> keys) {}

  /** Device memory for the program's allocations. */
  record Back(long address, long size) implements Step {}

  record Pin(long address, long size) implements Step {}

  /** The image for the frame that follows, which loads it. */
  record Stage(Contents image) implements Step {}

  /** A frame of the stream, with the first value of the reply that the client was given. */
  record Frame(MemorySegment bytes, long value) implements Step {}

  /** Device or pinned memory, which exists by now. */
  record Write(long address, Contents contents) implements Step {}

  /** Memory from cuMemCreate that no mapping covers. */
  record Physical(int handle, Contents contents) implements Step {}

  /** One level or plane of an array or a mipmap, with no gaps between its rows. */
  record ArrayPart(int handle, int index, Contents contents) implements Step {}

  /** A mapping that is not for reading and writing. Until this step, all are. */
  record Access(long address, long size, int flags) implements Step {}

  /** A global of a module or library, and the address that it had. */
  record Global(int owner, String name, long address, Contents contents) implements Step {}

  record Expose(long address) implements Step {}

  /** An event that had completed this many milliseconds before the cut. */
  record Event(int handle, float age) implements Step {}

  /** The number of the last patch. */
  record Counters(long lastPatch) implements Step {}
}
