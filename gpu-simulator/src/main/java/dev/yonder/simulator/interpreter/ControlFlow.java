package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.ptx.Type;
import java.util.List;

/** Branches, and the ways in which a thread stops. */
final class ControlFlow {
  private static final long LONGEST_SLEEP_NS = 1_000_000;

  private ControlFlow() {}

  static Step branch(Decoder d) {
    d.anyOf("uni");
    Symbol.Label target = d.compiler().label(d.nameAt(0));
    return lane -> lane.jump(target.step);
  }

  static Step indexedBranch(Decoder d) {
    d.oneOf("idx");
    d.anyOf("uni");
    int index = d.in(0, Type.U32);
    if (!(d.compiler().find(d.nameAt(1)) instanceof Symbol.BranchTargets(List<String> names))) {
      throw d.invalid("needs a list of .branchtargets");
    }
    List<Symbol.Label> targets = names.stream().map(d.compiler()::label).toList();
    return lane -> {
      long chosen = lane.get(index, Type.U32);
      if (chosen >= targets.size()) {
        throw new DriverException(Result.INVALID_PC, "no branch target has the index " + chosen);
      }
      lane.jump(targets.get((int) chosen).step);
    };
  }

  static Step leave(Decoder d) {
    d.anyOf("uni");
    return Lane::leave;
  }

  static Step trap() {
    return _ -> {
      throw new DriverException(Result.LAUNCH_FAILED, "trap");
    };
  }

  static Step sleep(Decoder d) {
    d.oneOf("u32");
    int duration = d.in(0, Type.U32);
    return lane -> lane.sleep(Math.min(lane.get(duration, Type.U32), LONGEST_SLEEP_NS));
  }
}
