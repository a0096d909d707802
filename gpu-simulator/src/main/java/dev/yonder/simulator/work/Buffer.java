package dev.yonder.simulator.work;

import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.memory.AddressSpace;
import java.lang.foreign.MemorySegment;
import java.util.List;

/** One end of a copy. */
public sealed interface Buffer {
  List<MemorySegment> pieces(AddressSpace space, long bytes, boolean write);

  /** Memory that the device can reach, registered host memory included. */
  record OnDevice(long address) implements Buffer {
    @Override
    public List<MemorySegment> pieces(AddressSpace space, long bytes, boolean write) {
      return space.pieces(address, bytes, write, Result.ILLEGAL_ADDRESS);
    }
  }

  /** Part of an array's row, which may lie in several tiles. */
  record InArray(List<MemorySegment> segments) implements Buffer {
    @Override
    public List<MemorySegment> pieces(AddressSpace space, long bytes, boolean write) {
      return segments;
    }
  }

  /** Ordinary host memory. */
  record Pageable(MemorySegment segment) implements Buffer {
    @Override
    public List<MemorySegment> pieces(AddressSpace space, long bytes, boolean write) {
      return List.of(segment);
    }
  }
}
