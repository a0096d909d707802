package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Type;
import java.math.BigDecimal;

/**
 * IEEE 754 arithmetic in each rounding mode. Java rounds only to nearest, so the others take that
 * result, find on which side of it the exact one lies, and step once if need be. Operands and
 * results of type f32 are held in doubles.
 */
enum Rounding {
  /** To nearest, ties to even. */
  RN,
  /** Toward zero. */
  RZ,
  /** Toward minus infinity. */
  RM,
  /** Toward plus infinity. */
  RP;

  double add(Type type, double a, double b) {
    // For f32, a double is wide enough that rounding twice does no harm.
    return this == RN ? a + b : fma(type, a, 1, b);
  }

  double multiply(Type type, double a, double b) {
    double nearest = a * b;
    if (type == Type.F32) {
      return toSingle(nearest, 0);
    }
    return this == RN || !areFinite(a, b, 0)
        ? nearest
        : toDouble(nearest, exact(a).multiply(exact(b)));
  }

  double fma(Type type, double a, double b, double c) {
    if (this == RN || !areFinite(a, b, c)) {
      return type == Type.F32 ? Math.fma((float) a, (float) b, (float) c) : Math.fma(a, b, c);
    }
    double nearest = Math.fma(a, b, c);
    // An exact zero is negative when rounding down, unless both terms are positive zeros.
    double zero = this == RM ? -Math.fma(-a, b, -c) : nearest;
    if (type == Type.F32) {
      double product = a * b;
      double part = nearest - product;
      double error = (product - (nearest - part)) + (c - part);
      return nearest == 0 ? zero : toSingle(nearest, (int) Math.signum(error));
    }
    BigDecimal sum = exact(a).multiply(exact(b)).add(exact(c));
    return sum.signum() == 0 ? zero : toDouble(nearest, sum);
  }

  double divide(Type type, double a, double b) {
    double nearest = a / b;
    if (type == Type.F32) {
      return toSingle(nearest, 0);
    }
    if (this == RN || b == 0 || !areFinite(a, b, 0)) {
      return nearest;
    }
    int side =
        Double.isInfinite(nearest)
            ? (int) -Math.signum(nearest)
            : exact(a).subtract(exact(nearest).multiply(exact(b))).signum() * (int) Math.signum(b);
    return step(nearest, side);
  }

  double squareRoot(Type type, double a) {
    double nearest = Math.sqrt(a);
    if (type == Type.F32) {
      return toSingle(nearest, 0);
    }
    return this == RN || !Double.isFinite(nearest)
        ? nearest
        : step(nearest, exact(a).compareTo(exact(nearest).pow(2)));
  }

  double fromInteger(Type type, long value, boolean signed) {
    boolean fitsLong = signed || value >= 0;
    // The lowest bit stays sticky when halving, so that a tie is still told from a near tie.
    long halved = (value >>> 1) | (value & 1);
    if (this == RN && type == Type.F32) {
      return fitsLong ? (float) value : (float) halved * 2;
    }
    double nearest = fitsLong ? (double) value : (double) halved * 2;
    if (this == RN) {
      return nearest;
    }
    BigDecimal exact = new BigDecimal(signed ? Long.toString(value) : Long.toUnsignedString(value));
    int side = exact.compareTo(exact(nearest));
    return type == Type.F32 ? toSingle(nearest, side) : step(nearest, side);
  }

  double toIntegral(double value) {
    return switch (this) {
      case RN -> Math.rint(value);
      case RZ -> value < 0 ? Math.ceil(value) : Math.floor(value);
      case RM -> Math.floor(value);
      case RP -> Math.ceil(value);
    };
  }

  /** Narrows an exact result that is {@code value}, or just beside it on the given side. */
  double toSingle(double value, int side) {
    float nearest = (float) value;
    if (this == RN || !Double.isFinite(value)) {
      return nearest;
    }
    int direction = direction(nearest, (double) nearest == value ? side : value > nearest ? 1 : -1);
    return direction == 0 ? nearest : direction > 0 ? Math.nextUp(nearest) : Math.nextDown(nearest);
  }

  private double toDouble(double nearest, BigDecimal exact) {
    return step(
        nearest, Double.isInfinite(nearest) ? -exact.signum() : exact.compareTo(exact(nearest)));
  }

  private double step(double nearest, int side) {
    int direction = direction(nearest, side);
    return direction == 0 ? nearest : direction > 0 ? Math.nextUp(nearest) : Math.nextDown(nearest);
  }

  private int direction(double nearest, int side) {
    return switch (this) {
      case RN -> 0;
      case RZ -> nearest * side < 0 ? side : 0;
      case RM -> Math.min(side, 0);
      case RP -> Math.max(side, 0);
    };
  }

  private static boolean areFinite(double a, double b, double c) {
    return Double.isFinite(a) && Double.isFinite(b) && Double.isFinite(c);
  }

  private static BigDecimal exact(double value) {
    return new BigDecimal(value);
  }
}
