package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Operand;
import dev.yonder.simulator.ptx.PtxErrors;
import dev.yonder.simulator.ptx.Type;

/** Converts a literal to the type of the place where it is used. */
final class Literals {
  private Literals() {}

  static long bits(Operand literal, Type type, int line) {
    return switch (literal) {
      case Operand.IntegerLiteral(long value) ->
          type.isFloat() ? Floats.bits(type, (double) value) : value;
      case Operand.FloatLiteral(long bits, Type written) ->
          type.isFloat() && type != written ? Floats.bits(type, Floats.value(written, bits)) : bits;
      default -> throw PtxErrors.invalid(line, "an operand is of the wrong kind");
    };
  }
}
