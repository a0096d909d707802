package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Type;
import java.util.function.DoubleBinaryOperator;
import java.util.function.DoubleUnaryOperator;

/** Arithmetic on f32 and f64. An approximate instruction gives the nearest result instead. */
final class FloatArithmetic {
  private FloatArithmetic() {}

  /** add and sub. */
  static Step add(Decoder d) {
    Format format = Format.of(d);
    boolean subtract = d.name().equals("sub");
    return format.binary(d, (a, b) -> format.mode.add(format.type, a, subtract ? -b : b));
  }

  static Step multiply(Decoder d) {
    Format format = Format.of(d);
    return format.binary(d, (a, b) -> format.mode.multiply(format.type, a, b));
  }

  static Step fma(Decoder d) {
    Format format = Format.of(d);
    Type type = format.type;
    return d.ternary(
        type,
        type,
        type,
        (a, b, c) -> format.out(format.mode.fma(type, format.in(a), format.in(b), format.in(c))));
  }

  static Step divide(Decoder d) {
    d.anyOf("approx", "full");
    Format format = Format.of(d);
    return format.binary(d, (a, b) -> format.mode.divide(format.type, a, b));
  }

  static Step reciprocal(Decoder d) {
    d.anyOf("approx");
    Format format = Format.of(d);
    return format.unary(d, a -> format.mode.divide(format.type, 1, a));
  }

  static Step squareRoot(Decoder d) {
    d.anyOf("approx");
    Format format = Format.of(d);
    return format.unary(d, a -> format.mode.squareRoot(format.type, a));
  }

  static Step approximate(Decoder d, DoubleUnaryOperator function) {
    d.oneOf("approx");
    return Format.of(d).unary(d, function);
  }

  /** min and max, which prefer a number to a NaN. */
  static Step extreme(Decoder d) {
    DoubleBinaryOperator pick = d.name().equals("min") ? Math::min : Math::max;
    return Format.of(d)
        .binary(d, (a, b) -> Double.isNaN(a) ? b : Double.isNaN(b) ? a : pick.applyAsDouble(a, b));
  }

  /** abs and neg. */
  static Step sign(Decoder d) {
    return Format.of(d).unary(d, d.name().equals("abs") ? Math::abs : a -> -a);
  }

  static Step copySign(Decoder d) {
    Type type = d.floatType();
    long sign = 1L << (type.bits() - 1);
    return d.binary(type, (a, b) -> (a & sign) | (b & ~sign));
  }

  private record Format(Type type, Rounding mode, boolean flush, boolean saturate) {
    static Format of(Decoder d) {
      return new Format(
          d.floatType(), d.rounding("").orElse(Rounding.RN), d.has("ftz"), d.has("sat"));
    }

    double in(long bits) {
      return Floats.value(type, bits, flush);
    }

    long out(double result) {
      double value = flush ? Floats.flush(type, result) : result;
      return Floats.bits(type, saturate ? Floats.saturate(value) : value);
    }

    Step unary(Decoder d, DoubleUnaryOperator operation) {
      return d.unary(type, a -> out(operation.applyAsDouble(in(a))));
    }

    Step binary(Decoder d, DoubleBinaryOperator operation) {
      return d.binary(type, (a, b) -> out(operation.applyAsDouble(in(a), in(b))));
    }
  }
}
