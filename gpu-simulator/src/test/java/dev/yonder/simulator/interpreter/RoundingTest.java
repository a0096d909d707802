package dev.yonder.simulator.interpreter;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.simulator.ptx.Type;
import java.math.BigDecimal;
import java.math.MathContext;
import java.util.function.ToDoubleFunction;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Combinators;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

/** Rounding down and up give the two neighbours of the exact result, or that result itself. */
class RoundingTest {
  private static final MathContext PRECISE = new MathContext(400);

  @Provide
  Arbitrary<Double> numbers() {
    return Combinators.combine(Arbitraries.longs(), Arbitraries.integers().between(-50, -10))
        .as((digits, exponent) -> Math.scalb((double) (digits | 1), exponent));
  }

  @Property(seed = "75", tries = 500)
  void directedResultsEncloseTheExactOne(
      @ForAll("numbers") double first,
      @ForAll("numbers") double second,
      @ForAll("numbers") double third,
      @ForAll boolean single) {
    Type type = single ? Type.F32 : Type.F64;
    double a = single ? (float) first : first;
    double b = single ? (float) second : second;
    double c = single ? (float) third : third;
    BigDecimal x = new BigDecimal(a);
    BigDecimal y = new BigDecimal(b);
    assertEnclosed(type, x.add(y), mode -> mode.add(type, a, b));
    assertEnclosed(type, x.multiply(y), mode -> mode.multiply(type, a, b));
    assertEnclosed(type, x.multiply(y).add(new BigDecimal(c)), mode -> mode.fma(type, a, b, c));
    assertEnclosed(type, x.divide(y, PRECISE), mode -> mode.divide(type, a, b));
    assertEnclosed(type, x.abs().sqrt(PRECISE), mode -> mode.squareRoot(type, Math.abs(a)));
  }

  @Property(seed = "75", tries = 500)
  void integersAreEnclosedToo(@ForAll long value, @ForAll boolean signed, @ForAll boolean single) {
    Type type = single ? Type.F32 : Type.F64;
    BigDecimal exact = new BigDecimal(signed ? Long.toString(value) : Long.toUnsignedString(value));
    assertEnclosed(type, exact, mode -> mode.fromInteger(type, value, signed));
  }

  private static void assertEnclosed(
      Type type, BigDecimal exact, ToDoubleFunction<Rounding> result) {
    double down = result.applyAsDouble(Rounding.RM);
    double up = result.applyAsDouble(Rounding.RP);
    assertThat(exact).isBetween(new BigDecimal(down), new BigDecimal(up));
    double next = type == Type.F32 ? Math.nextUp((float) down) : Math.nextUp(down);
    assertThat(up).isEqualTo(exact.compareTo(new BigDecimal(down)) == 0 ? down : next);
    assertThat(result.applyAsDouble(Rounding.RZ)).isEqualTo(exact.signum() < 0 ? up : down);
  }
}
