package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Operand;
import dev.yonder.simulator.ptx.Space;
import dev.yonder.simulator.ptx.Type;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;
import java.util.List;

/** Loads, stores, fences and address conversions. */
final class MemoryOperations {
  private MemoryOperations() {}

  static Step load(Decoder d) {
    Type type = d.type();
    int size = type.bytes();
    int[] outs = vector(d, 0).stream().mapToInt(d.compiler()::destination).toArray();
    Location location = Location.of(d, 1);
    return ordered(
        d,
        lane -> {
          long offset = location.locate(lane, size * outs.length, false);
          MemorySegment bytes = lane.block.memory.located();
          for (int out : outs) {
            lane.set(out, type.extend(Memory.read(bytes, offset, size)));
            offset += size;
          }
        });
  }

  static Step store(Decoder d) {
    Type type = d.type();
    int size = type.bytes();
    int[] ins = vector(d, 1).stream().mapToInt(each -> d.compiler().source(each, type)).toArray();
    Location location = Location.of(d, 0);
    d.require(location.space() != Space.CONST);
    return ordered(
        d,
        lane -> {
          long offset = location.locate(lane, size * ins.length, true);
          MemorySegment bytes = lane.block.memory.located();
          for (int in : ins) {
            Memory.write(bytes, offset, size, lane.get(in));
            offset += size;
          }
        });
  }

  static Step fence(Decoder d) {
    d.anyOf("sc", "acq_rel", "acquire", "release");
    d.oneOf("cta", "gl", "gpu", "sys");
    return _ -> VarHandle.fullFence();
  }

  static Step convertAddress(Decoder d) {
    boolean toSpace = d.has("to");
    Space space = d.space();
    d.oneOf("u64");
    return d.unary(
        Type.U64, toSpace ? a -> Windows.fromGeneric(space, a) : a -> Windows.toGeneric(space, a));
  }

  static Step isInSpace(Decoder d) {
    Space space = d.space();
    d.require(space != Space.GENERIC && space != Space.CONST);
    return d.unary(Type.U64, a -> Windows.spaceOf(a) == space ? 1 : 0);
  }

  private static List<Operand> vector(Decoder d, int position) {
    int width = d.has("v2") ? 2 : d.has("v4") ? 4 : 1;
    List<Operand> elements = d.elements(position);
    if (elements.size() != width) {
      throw d.invalid("needs " + width + " values");
    }
    return elements;
  }

  /**
   * A volatile or ordered access is fenced, and ends its thread's turn. So a thread that polls lets
   * the others run, and a warp that shares volatile memory moves in step, as older code expects.
   */
  private static Step ordered(Decoder d, Step access) {
    d.anyOf("nc");
    d.anyOf("ca", "cg", "cs", "lu", "cv", "wb", "wt");
    d.ignoreStartingWith("L1::");
    d.ignoreStartingWith("L2::");
    d.anyOf("cta", "gpu", "sys");
    if (d.has("weak") || d.anyOf("volatile", "relaxed", "acquire", "release").isEmpty()) {
      return access;
    }
    return lane -> {
      VarHandle.releaseFence();
      access.run(lane);
      VarHandle.acquireFence();
      lane.endTurn();
    };
  }
}
