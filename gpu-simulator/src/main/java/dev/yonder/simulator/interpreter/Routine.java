package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Source;
import java.util.BitSet;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * A kernel's or device function's code. It exists before its body is compiled, so that calls can
 * name it, and does not change once its module has loaded.
 */
final class Routine {
  private static final int MAX_PARAMETER_BYTES = 32764;

  final Source.Function source;

  /** What a pointer to it holds. */
  final long address;

  /** One call's part of the thread's local memory: results, parameters, then variables. */
  final Layout frame = new Layout("local memory", Lane.MAX_STACK_BYTES);

  final List<Slot> results;

  /** In the frame; but a kernel's are in the launch's arguments. */
  final List<Slot> parameters;

  final Set<Routine> callees = new HashSet<>();
  final BitSet sharedVariables = new BitSet();

  Step[] steps = {};

  /** The PTX line of each step. */
  int[] lines = {};

  /** The registers at entry. Literals live among them, so that every operand is a register. */
  long[] registers = {};

  Routine(Source.Function source, long address) {
    this.source = source;
    this.address = address;
    results = source.results().stream().map(frame::place).toList();
    Layout layout = source.kernel() ? new Layout("kernel parameters", MAX_PARAMETER_BYTES) : frame;
    parameters = source.parameters().stream().map(layout::place).toList();
  }
}
