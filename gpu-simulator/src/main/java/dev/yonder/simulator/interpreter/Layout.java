package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.PtxErrors;
import dev.yonder.simulator.ptx.Statement.Variable;

/** Places variables one after another, each at its alignment. */
final class Layout {
  private final String what;
  private final int limitBytes;
  private int end;
  private int bytes;
  private int alignment = 1;

  Layout(String what, int limitBytes) {
    this.what = what;
    this.limitBytes = limitBytes;
  }

  static long align(long offset, int alignment) {
    return Math.ceilDiv(offset, alignment) * alignment;
  }

  Slot place(Variable variable) {
    long start = align(end, variable.alignment());
    if (start + variable.bytes() > limitBytes) {
      throw PtxErrors.invalid(
          variable.line(),
          "%s does not fit in the %d bytes of %s".formatted(variable.name(), limitBytes, what));
    }
    end = (int) start + variable.bytes();
    bytes = Math.max(bytes, end);
    alignment = Math.max(alignment, variable.alignment());
    return new Slot(start, variable.bytes());
  }

  int end() {
    return end;
  }

  /** Lets later variables reuse the room after an earlier {@link #end}. */
  void rewind(int earlierEnd) {
    end = earlierEnd;
  }

  /** The most that was ever in use. */
  int bytes() {
    return bytes;
  }

  int alignment() {
    return alignment;
  }
}
