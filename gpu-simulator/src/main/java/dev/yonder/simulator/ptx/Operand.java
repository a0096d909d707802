package dev.yonder.simulator.ptx;

import java.util.List;

/** An instruction's operand, or an element of a variable's initialiser. */
public sealed interface Operand {
  /** A register, variable, function or label, plus a constant. */
  record Name(String text, long offset) implements Operand {}

  /** {@code !p}. */
  record Negated(Operand predicate) implements Operand {}

  record IntegerLiteral(long value) implements Operand {}

  /** The bits of a float ({@code 0f…}) or, for every other form, of a double. */
  record FloatLiteral(long bits, Type type) implements Operand {}

  /** {@code [base+offset]}. */
  record Address(Operand base, long offset) implements Operand {}

  /** <code>{a, b}</code>. */
  record Vector(List<Operand> elements) implements Operand {}

  /** {@code (a, b)}, in a call. */
  record Arguments(List<Operand> elements) implements Operand {}

  /** {@code d|p}. */
  record Pair(Operand first, Operand second) implements Operand {}

  /** {@code 0xFF00(address)}: one byte of an address, in an initialiser. */
  record Masked(long mask, Operand value) implements Operand {}
}
