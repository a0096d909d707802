package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Operand;
import dev.yonder.simulator.ptx.Space;
import dev.yonder.simulator.ptx.Type;

/** A compiled address operand: a register plus a constant, in a state space. */
record Location(Space space, int base, long offset) {
  /** Takes the instruction's state space, and the operand at {@code position}. */
  static Location of(Decoder d, int position) {
    if (!(d.operand(position) instanceof Operand.Address(Operand base, long offset))) {
      throw d.invalid("needs an address in brackets");
    }
    Space space = d.space();
    if (space == Space.GENERIC && base instanceof Operand.Name name) {
      space =
          switch (d.compiler().find(name.text())) {
            case Symbol.Shared _ -> Space.SHARED;
            case Symbol.InFrame _ -> Space.LOCAL;
            case null, default -> Space.GENERIC;
          };
    }
    return new Location(space, d.compiler().source(base, Type.U64), offset);
  }

  /** See {@link Memory#locate}. */
  long locate(Lane lane, int size, boolean write) {
    return lane.block.memory.locate(lane, space, lane.get(base) + offset, size, write);
  }
}
