package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Source;
import dev.yonder.simulator.ptx.Statement.Variable;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** An entry point, with the shared memory that it and all that it calls need. Immutable. */
public final class Kernel {
  public static final int MAX_STATIC_SHARED_BYTES = 48 << 10;

  private final Routine routine;
  private final int[] sharedOffsets;
  private final int staticSharedBytes;
  private final int dynamicSharedOffset;

  Kernel(Routine routine, List<Variable> sharedVariables) {
    this.routine = routine;
    sharedOffsets = new int[sharedVariables.size()];
    Layout layout = new Layout("static shared memory", MAX_STATIC_SHARED_BYTES);
    int dynamicAlignment = 1;
    int[] used = sharedVariablesReachedFrom(routine).stream().toArray();
    for (int index : used) {
      Variable variable = sharedVariables.get(index);
      if (variable.external()) {
        dynamicAlignment = Math.max(dynamicAlignment, variable.alignment());
      } else {
        sharedOffsets[index] = (int) layout.place(variable).start();
      }
    }
    staticSharedBytes = layout.bytes();
    dynamicSharedOffset = (int) Layout.align(staticSharedBytes, dynamicAlignment);
    for (int index : used) {
      if (sharedVariables.get(index).external()) {
        sharedOffsets[index] = dynamicSharedOffset;
      }
    }
  }

  public String name() {
    return routine.source.name();
  }

  public Source.Bounds bounds() {
    return routine.source.bounds();
  }

  public List<Slot> parameters() {
    return routine.parameters;
  }

  public int parameterBytes() {
    return parameters().isEmpty()
        ? 0
        : (int) parameters().getLast().start() + parameters().getLast().bytes();
  }

  public int staticSharedBytes() {
    return staticSharedBytes;
  }

  public int localBytes() {
    return routine.frame.bytes();
  }

  Routine routine() {
    return routine;
  }

  int sharedOffset(int variable) {
    return sharedOffsets[variable];
  }

  int dynamicSharedOffset() {
    return dynamicSharedOffset;
  }

  private static BitSet sharedVariablesReachedFrom(Routine entry) {
    BitSet used = new BitSet();
    Set<Routine> seen = new HashSet<>(Set.of(entry));
    Deque<Routine> pending = new ArrayDeque<>(seen);
    while (!pending.isEmpty()) {
      Routine next = pending.pop();
      used.or(next.sharedVariables);
      next.callees.stream().filter(seen::add).forEach(pending::push);
    }
    return used;
  }
}
