package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Operand;
import dev.yonder.simulator.ptx.Type;
import java.util.List;
import java.util.Optional;
import java.util.function.LongToDoubleFunction;
import java.util.function.LongUnaryOperator;

/** mov and cvt. */
final class Conversions {
  private Conversions() {}

  static Step move(Decoder d) {
    Type type = d.type();
    if (d.operand(0) instanceof Operand.Vector(List<Operand> elements)) {
      Type part = part(d, type, elements.size());
      int[] outs = elements.stream().mapToInt(d.compiler()::destination).toArray();
      int in = d.in(1, type);
      return lane -> {
        long whole = lane.get(in);
        for (int i = 0; i < outs.length; i++) {
          lane.set(outs[i], whole >>> (i * part.bits()));
        }
      };
    }
    int out = d.out();
    if (d.operand(1) instanceof Operand.Vector(List<Operand> elements)) {
      Type part = part(d, type, elements.size());
      int[] ins = elements.stream().mapToInt(each -> d.compiler().source(each, part)).toArray();
      return lane -> {
        long whole = 0;
        for (int i = 0; i < ins.length; i++) {
          whole |= lane.get(ins[i], part) << (i * part.bits());
        }
        lane.set(out, whole);
      };
    }
    int in = d.in(1, type);
    return lane -> lane.set(out, lane.get(in));
  }

  static Step convert(Decoder d) {
    Type to = d.type();
    Type from = d.type();
    boolean flush = d.has("ftz");
    boolean saturate = d.has("sat");
    if (to.isFloat()) {
      LongToDoubleFunction value = toFloat(d, to, from, flush);
      return d.unary(
          from,
          a -> {
            double result =
                flush ? Floats.flush(to, value.applyAsDouble(a)) : value.applyAsDouble(a);
            return Floats.bits(to, saturate ? Floats.saturate(result) : result);
          });
    }
    // A destination register may be wider than its type, so these results are extended.
    if (from.isFloat()) {
      Rounding mode = d.rounding("i").orElseThrow(() -> d.invalid("needs a rounding mode"));
      return d.unary(from, a -> toInteger(to, from, mode.toIntegral(Floats.value(from, a, flush))));
    }
    LongUnaryOperator narrow = saturate ? a -> clamp(to, a, from.isSigned()) : to::extend;
    return d.unary(from, narrow);
  }

  private static LongToDoubleFunction toFloat(Decoder d, Type to, Type from, boolean flush) {
    Optional<Rounding> integral = d.rounding("i");
    Rounding mode = d.rounding("").orElse(Rounding.RN);
    d.require(to != Type.F16 || mode == Rounding.RN);
    if (!from.isFloat()) {
      return a -> mode.fromInteger(to, a, from.isSigned());
    }
    if (integral.isPresent()) {
      return a -> integral.get().toIntegral(Floats.value(from, a, flush));
    }
    return to == Type.F32
        ? a -> mode.toSingle(Floats.value(from, a, flush), 0)
        : a -> Floats.value(from, a, flush);
  }

  /** Always saturates. */
  private static long toInteger(Type to, Type from, double integral) {
    if (Double.isNaN(integral)) {
      return from == Type.F64 || to.bits() == Long.SIZE ? to.extend(1L << (to.bits() - 1)) : 0;
    }
    return integral < 0x1p63
        ? clamp(to, (long) integral, true)
        : clamp(to, (long) (integral - 0x1p63) | Long.MIN_VALUE, false);
  }

  private static long clamp(Type to, long value, boolean signed) {
    long greatest = to.isSigned() ? to.truncate(-1) >>> 1 : to.truncate(-1);
    if (signed && value < 0) {
      return to.isSigned() ? Math.max(value, ~greatest) : 0;
    }
    return Long.compareUnsigned(value, greatest) > 0 ? greatest : value;
  }

  private static Type part(Decoder d, Type whole, int count) {
    d.require(count == 2 || count == 4);
    return Type.named("b" + whole.bits() / count).orElseThrow(d::unsupported);
  }
}
