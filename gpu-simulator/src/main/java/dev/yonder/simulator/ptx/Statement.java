package dev.yonder.simulator.ptx;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** What a function's body is made of. */
public sealed interface Statement {
  /** The opcode is the whole dotted word, such as {@code ld.global.f32}. */
  record Instruction(int line, @Nullable Operand guard, String opcode, List<Operand> operands)
      implements Statement {}

  record Label(String name) implements Statement {}

  /** The table of an indexed branch. */
  record BranchTargets(String name, List<String> labels) implements Statement {}

  record Register(String name) implements Statement {}

  /** {@code %r<count>}. */
  record RegisterRange(String prefix, long count) implements Statement {}

  /** Braces, which hide the names declared inside them. */
  record Scope(List<Statement> statements) implements Statement {}

  /** A variable in memory, or a parameter. An array of unknown size has no bytes. */
  record Variable(
      int line,
      String name,
      Space space,
      Type type,
      int alignment,
      int bytes,
      boolean external,
      boolean managed,
      List<Operand> initialiser)
      implements Statement {}
}
