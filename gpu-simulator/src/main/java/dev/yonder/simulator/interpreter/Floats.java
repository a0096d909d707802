package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Type;

/** Moves between a register's bits and a double, which holds any f16, f32 or f64 exactly. */
final class Floats {
  private static final long CANONICAL_NAN_16 = 0x7FFF;
  private static final long CANONICAL_NAN_32 = 0x7FFF_FFFF;

  private Floats() {}

  static double value(Type type, long bits) {
    if (type == Type.F32) {
      return Float.intBitsToFloat((int) bits);
    }
    return type == Type.F64 ? Double.longBitsToDouble(bits) : Float.float16ToFloat((short) bits);
  }

  /** With {@code flush} (.ftz), a subnormal f32 is a zero of its sign. */
  static double value(Type type, long bits, boolean flush) {
    double value = value(type, bits);
    return flush ? flush(type, value) : value;
  }

  static double flush(Type type, double value) {
    return type == Type.F32 && Math.abs((float) value) < Float.MIN_NORMAL
        ? Math.copySign(0.0, value)
        : value;
  }

  /** Rounds to nearest. */
  static long bits(Type type, double value) {
    if (type == Type.F64) {
      return Double.doubleToRawLongBits(value);
    }
    if (Double.isNaN(value)) {
      return type == Type.F32 ? CANONICAL_NAN_32 : CANONICAL_NAN_16;
    }
    return type == Type.F32
        ? Float.floatToRawIntBits((float) value)
        : Float.floatToFloat16(roundToOdd(value));
  }

  /** .sat: into [0, 1], with NaN as 0. */
  static double saturate(double value) {
    return value > 0 ? Math.min(value, 1) : 0;
  }

  /** Narrows so that narrowing again gives what rounding once would have. */
  private static float roundToOdd(double value) {
    float truncated = (float) Rounding.RZ.toSingle(value, 0);
    return (double) truncated == value
        ? truncated
        : Float.intBitsToFloat(Float.floatToRawIntBits(truncated) | 1);
  }
}
