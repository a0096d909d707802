package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Type;
import java.util.function.LongBinaryOperator;

/** Integer arithmetic, extended precision included. */
final class IntegerArithmetic {
  private IntegerArithmetic() {}

  /** add, sub, addc and subc. */
  static Step add(Decoder d) {
    Type type = d.integerType();
    boolean subtract = d.name().startsWith("sub");
    boolean carryIn = d.name().endsWith("c");
    boolean carryOut = d.has("cc");
    if (carryIn || carryOut) {
      int out = d.out();
      int a = d.in(1, type);
      int b = d.in(2, type);
      CarryChain chain = new CarryChain(type, subtract, carryIn, carryOut);
      return lane -> lane.set(out, chain.apply(lane, lane.get(a), lane.get(b)));
    }
    if (type == Type.S32 && d.has("sat")) {
      return d.binary(
          type,
          (a, b) -> Math.clamp(subtract ? a - b : a + b, Integer.MIN_VALUE, Integer.MAX_VALUE));
    }
    return subtract ? d.binary(type, (a, b) -> a - b) : d.binary(type, Long::sum);
  }

  /** mul and mul24. */
  static Step multiply(Decoder d) {
    Type type = d.integerType();
    return d.binary(type, product(d, type));
  }

  /** mad, madc and mad24. */
  static Step multiplyAdd(Decoder d) {
    Type type = d.integerType();
    LongBinaryOperator product = product(d, type);
    boolean carryIn = d.name().equals("madc");
    boolean carryOut = d.has("cc");
    if (!carryIn && !carryOut) {
      return d.ternary(type, type, Type.B64, (a, b, c) -> product.applyAsLong(a, b) + c);
    }
    int out = d.out();
    int a = d.in(1, type);
    int b = d.in(2, type);
    int c = d.in(3, type);
    CarryChain chain = new CarryChain(type, false, carryIn, carryOut);
    return lane -> {
      long term = product.applyAsLong(lane.get(a, type), lane.get(b, type));
      lane.set(out, chain.apply(lane, term, lane.get(c)));
    };
  }

  /** Dividing by zero is no fault on a GPU, and its result is unspecified. */
  static Step divide(Decoder d) {
    Type type = d.integerType();
    return d.binary(
        type, (a, b) -> b == 0 ? -1 : type.isSigned() ? a / b : Long.divideUnsigned(a, b));
  }

  static Step remainder(Decoder d) {
    Type type = d.integerType();
    return d.binary(
        type, (a, b) -> b == 0 ? -1 : type.isSigned() ? a % b : Long.remainderUnsigned(a, b));
  }

  /** min and max. */
  static Step extreme(Decoder d) {
    Type type = d.integerType();
    boolean least = d.name().equals("min");
    return d.binary(type, (a, b) -> (type.compare(a, b) < 0) == least ? a : b);
  }

  /** abs and neg. */
  static Step sign(Decoder d) {
    return d.unary(d.integerType(), d.name().equals("abs") ? Math::abs : a -> -a);
  }

  static Step sumOfDifference(Decoder d) {
    Type type = d.integerType();
    return d.ternary(type, type, type, (a, b, c) -> c + (type.compare(a, b) < 0 ? b - a : a - b));
  }

  static Step dotProduct(Decoder d) {
    Type first = d.integerType().isSigned() ? Type.S8 : Type.U8;
    Type second = d.integerType().isSigned() ? Type.S8 : Type.U8;
    return d.ternary(
        Type.B32,
        Type.B32,
        Type.B32,
        (a, b, c) -> {
          long sum = c;
          for (int shift = 0; shift < Integer.SIZE; shift += Byte.SIZE) {
            sum += first.extend(a >> shift) * second.extend(b >> shift);
          }
          return sum;
        });
  }

  private static LongBinaryOperator product(Decoder d, Type type) {
    boolean high = d.oneOf("lo", "hi", "wide").equals("hi");
    if (d.name().endsWith("24")) {
      return (a, b) -> (low24(a, type) * low24(b, type)) >> (high ? 16 : 0);
    }
    if (!high) {
      return (a, b) -> a * b;
    }
    if (type.bits() < Long.SIZE) {
      return (a, b) -> (a * b) >> type.bits();
    }
    return type.isSigned() ? Math::multiplyHigh : Math::unsignedMultiplyHigh;
  }

  private static long low24(long value, Type type) {
    return type.isSigned() ? value << 40 >> 40 : value & 0xFF_FFFF;
  }

  /** One link of a multi-word sum. In a difference, the carry flag is the borrow. */
  private record CarryChain(Type type, boolean subtract, boolean carryIn, boolean carryOut) {
    long apply(Lane lane, long first, long second) {
      long a = type.truncate(first);
      long b = type.truncate(second);
      long carry = carryIn && lane.carry ? 1 : 0;
      long result = type.truncate(subtract ? a - b - carry : a + b + carry);
      if (carryOut) {
        int order = subtract ? Long.compareUnsigned(a, b) : Long.compareUnsigned(result, a);
        lane.carry = order < 0 || (order == 0 && carry == 1);
      }
      return result;
    }
  }
}
