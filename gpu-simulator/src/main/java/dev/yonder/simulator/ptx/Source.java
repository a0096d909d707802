package dev.yonder.simulator.ptx;

import dev.yonder.simulator.ptx.Statement.Scope;
import dev.yonder.simulator.ptx.Statement.Variable;
import java.util.List;

/** A parsed module. Its architecture is the number in {@code .target sm_75}. */
public record Source(
    int architecture,
    List<Variable> variables,
    List<Function> functions,
    List<Reference> references) {
  /** A {@code .texref} or a {@code .surfref}. */
  public record Reference(String name, boolean isSurface) {}

  /** A kernel or device function with a body. */
  public record Function(
      int line,
      String name,
      boolean kernel,
      List<Variable> results,
      List<Variable> parameters,
      Bounds bounds,
      Scope body) {}

  /** The products are limits on a block's threads; an empty list sets none. */
  public record Bounds(List<Integer> maximum, List<Integer> required) {}
}
