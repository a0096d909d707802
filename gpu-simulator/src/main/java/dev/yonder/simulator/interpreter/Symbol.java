package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Space;
import java.util.List;

/** What a name in PTX stands for. */
sealed interface Symbol {
  record Register(int index) implements Symbol {}

  /** A variable or kernel parameter, whose address is the same for every thread. */
  record Fixed(long address, Space space) implements Symbol {}

  /** By its number in the module, since each kernel lays out shared memory in its own way. */
  record Shared(int index) implements Symbol {}

  /** A local variable, or a parameter of a call, at an offset in the running frame. */
  record InFrame(Slot slot) implements Symbol {}

  record Function(Routine routine) implements Symbol {}

  record BranchTargets(List<String> labels) implements Symbol {}

  /** Its step is known only once the compiler has passed it. */
  final class Label implements Symbol {
    int step;
  }
}
