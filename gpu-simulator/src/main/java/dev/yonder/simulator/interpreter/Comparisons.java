package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Type;
import java.util.Map;
import java.util.function.DoublePredicate;
import java.util.function.LongBinaryOperator;
import java.util.function.Predicate;

/** Instructions that compare, and those that choose by the outcome. */
final class Comparisons {
  private static final int LESS = 1;
  private static final int EQUAL = 2;
  private static final int GREATER = 4;
  private static final int UNORDERED = 8;

  /** The outcomes for which each operator is true. */
  private static final Map<String, Integer> OPERATORS =
      Map.ofEntries(
          Map.entry("eq", EQUAL),
          Map.entry("ne", LESS | GREATER),
          Map.entry("lt", LESS),
          Map.entry("le", LESS | EQUAL),
          Map.entry("gt", GREATER),
          Map.entry("ge", GREATER | EQUAL),
          Map.entry("lo", LESS),
          Map.entry("ls", LESS | EQUAL),
          Map.entry("hi", GREATER),
          Map.entry("hs", GREATER | EQUAL),
          Map.entry("equ", UNORDERED | EQUAL),
          Map.entry("neu", UNORDERED | LESS | GREATER),
          Map.entry("ltu", UNORDERED | LESS),
          Map.entry("leu", UNORDERED | LESS | EQUAL),
          Map.entry("gtu", UNORDERED | GREATER),
          Map.entry("geu", UNORDERED | GREATER | EQUAL),
          Map.entry("num", LESS | EQUAL | GREATER),
          Map.entry("nan", UNORDERED));

  private Comparisons() {}

  static Step setPredicate(Decoder d) {
    Predicate<Lane> comparison = comparison(d);
    Combination combination = Combination.of(d);
    Decoder.Outputs outs = d.outs();
    return lane -> {
      boolean holds = comparison.test(lane);
      long inverse = combination.apply(lane, !holds);
      lane.set(outs.first(), combination.apply(lane, holds));
      lane.set(outs.second(), inverse);
    };
  }

  static Step set(Decoder d) {
    Type type = d.type();
    long truth = type.isFloat() ? Floats.bits(type, 1) : -1;
    Predicate<Lane> comparison = comparison(d);
    Combination combination = Combination.of(d);
    int out = d.out();
    return lane -> lane.set(out, truth * combination.apply(lane, comparison.test(lane)));
  }

  static Step select(Decoder d) {
    Type type = d.type();
    return d.ternary(type, type, Type.PRED, (a, b, c) -> c != 0 ? a : b);
  }

  static Step selectBySign(Decoder d) {
    Type type = d.type();
    Type tested = d.type();
    boolean flush = d.has("ftz");
    return tested.isFloat()
        ? d.ternary(type, type, tested, (a, b, c) -> Floats.value(tested, c, flush) >= 0 ? a : b)
        : d.ternary(type, type, tested, (a, b, c) -> c >= 0 ? a : b);
  }

  /** testp, for which zero is a normal number. */
  static Step classify(Decoder d) {
    Type type = d.floatType();
    double leastNormal = type == Type.F32 ? Float.MIN_NORMAL : Double.MIN_NORMAL;
    DoublePredicate subnormal = a -> a != 0 && Math.abs(a) < leastNormal;
    DoublePredicate test =
        switch (d.oneOf("finite", "infinite", "number", "notanumber", "normal", "subnormal")) {
          case "finite" -> Double::isFinite;
          case "infinite" -> Double::isInfinite;
          case "number" -> a -> !Double.isNaN(a);
          case "notanumber" -> Double::isNaN;
          case "normal" -> subnormal.negate().and(Double::isFinite);
          default -> subnormal;
        };
    return d.unary(type, a -> test.test(Floats.value(type, a)) ? 1 : 0);
  }

  private static Predicate<Lane> comparison(Decoder d) {
    int outcomes = OPERATORS.getOrDefault(d.oneOf(OPERATORS.keySet().toArray(String[]::new)), 0);
    Type type = d.type();
    int a = d.in(1, type);
    int b = d.in(2, type);
    if (!type.isFloat()) {
      return lane -> {
        int order = type.compare(lane.get(a, type), lane.get(b, type));
        return (outcomes & (order < 0 ? LESS : order > 0 ? GREATER : EQUAL)) != 0;
      };
    }
    d.require(type != Type.F16);
    boolean flush = d.has("ftz");
    return lane -> {
      double x = Floats.value(type, lane.get(a), flush);
      double y = Floats.value(type, lane.get(b), flush);
      return (outcomes & (x < y ? LESS : x > y ? GREATER : x == y ? EQUAL : UNORDERED)) != 0;
    };
  }

  /** The optional .and, .or or .xor with a further predicate. */
  private record Combination(LongBinaryOperator operator, int other) {
    static Combination of(Decoder d) {
      return switch (d.anyOf("and", "or", "xor")) {
        case "and" -> new Combination((a, b) -> a & b, d.in(3, Type.PRED));
        case "or" -> new Combination((a, b) -> a | b, d.in(3, Type.PRED));
        case "xor" -> new Combination((a, b) -> a ^ b, d.in(3, Type.PRED));
        default -> new Combination((a, _) -> a, d.compiler().constant(0));
      };
    }

    long apply(Lane lane, boolean holds) {
      return operator.applyAsLong(holds ? 1 : 0, lane.get(other, Type.PRED));
    }
  }
}
