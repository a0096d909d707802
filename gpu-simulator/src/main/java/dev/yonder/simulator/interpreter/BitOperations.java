package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Type;

/** Shifts, bit fields and byte permutes. */
final class BitOperations {
  private BitOperations() {}

  static Step shiftRight(Decoder d) {
    Type type = d.integerType();
    return type.isSigned()
        ? d.binary(type, Type.U32, (a, b) -> a >> Math.min(b, Long.SIZE - 1))
        : d.binary(type, Type.U32, (a, b) -> b < Long.SIZE ? a >>> b : 0);
  }

  static Step funnelShift(Decoder d) {
    boolean left = d.oneOf("l", "r").equals("l");
    boolean clamp = d.oneOf("clamp", "wrap").equals("clamp");
    d.oneOf("b32");
    return d.ternary(
        Type.B32,
        Type.B32,
        Type.U32,
        (low, high, count) -> {
          long shift = clamp ? Math.min(count, Integer.SIZE) : count % Integer.SIZE;
          long both = (high << Integer.SIZE) | low;
          return left ? both << shift >>> Integer.SIZE : both >>> shift;
        });
  }

  static Step leadingZeros(Decoder d) {
    Type type = d.integerType();
    return d.unary(type, a -> Long.numberOfLeadingZeros(a) - (Long.SIZE - type.bits()));
  }

  static Step reverse(Decoder d) {
    Type type = d.integerType();
    return d.unary(type, a -> Long.reverse(a) >>> (Long.SIZE - type.bits()));
  }

  /** bfind: the highest bit that differs from the sign. */
  static Step findHighest(Decoder d) {
    Type type = d.integerType();
    boolean asShift = d.has("shiftamt");
    return d.unary(
        type,
        a -> {
          int bit = Long.SIZE - 1 - Long.numberOfLeadingZeros(type.isSigned() && a < 0 ? ~a : a);
          return asShift && bit >= 0 ? type.bits() - 1 - bit : bit;
        });
  }

  /** fns: the nth set bit from a position, counting down if n is negative. */
  static Step findNth(Decoder d) {
    d.oneOf("b32");
    return d.ternary(
        Type.B32,
        Type.U32,
        Type.S32,
        (mask, start, n) -> {
          if (n == 0) {
            return ((mask >> start) & 1) != 0 ? start : -1;
          }
          long left = Math.abs(n);
          for (long bit = start; bit >= 0 && bit < Integer.SIZE; bit += Long.signum(n)) {
            left -= (mask >> bit) & 1;
            if (left == 0) {
              return bit;
            }
          }
          return -1;
        });
  }

  static Step extractField(Decoder d) {
    Type type = d.integerType();
    return d.ternary(
        type,
        Type.U8,
        Type.U8,
        (a, start, length) -> {
          long top = Math.min(start + length, type.bits()) - 1;
          boolean negative = type.isSigned() && length > 0 && ((a >>> top) & 1) != 0;
          long mask = lowBits(top + 1 - start);
          return ((a >>> start) & mask) | (negative ? ~mask : 0);
        });
  }

  static Step insertField(Decoder d) {
    Type type = d.integerType();
    int out = d.out();
    int field = d.in(1, type);
    int base = d.in(2, type);
    int start = d.in(3, Type.U32);
    int length = d.in(4, Type.U32);
    return lane -> {
      long shift = lane.get(start, Type.U8);
      long mask = shift < Long.SIZE ? lowBits(lane.get(length, Type.U8)) << shift : 0;
      lane.set(out, (lane.get(base) & ~mask) | ((lane.get(field) << shift) & mask));
    };
  }

  /** prmt: each nibble of the selector picks one of eight bytes, or that byte's sign. */
  static Step permute(Decoder d) {
    d.oneOf("b32");
    return d.ternary(
        Type.B32,
        Type.B32,
        Type.B32,
        (low, high, selector) -> {
          long bytes = (high << Integer.SIZE) | low;
          long result = 0;
          for (int i = 0; i < Integer.BYTES; i++) {
            long choice = selector >> (4 * i);
            long picked = (byte) (bytes >> (Byte.SIZE * (choice & 7)));
            result |= (((choice & 8) == 0 ? picked : picked >> 7) & 0xFF) << (Byte.SIZE * i);
          }
          return result;
        });
  }

  /** lop3. */
  static Step truthTable(Decoder d) {
    d.oneOf("b32");
    long table = Literals.bits(d.operand(4), Type.U8, d.line());
    return d.ternary(
        Type.B32,
        Type.B32,
        Type.B32,
        (a, b, c) -> {
          long result = 0;
          for (int row = 0; row < 8; row++) {
            if (((table >> row) & 1) != 0) {
              result |=
                  ((row & 4) != 0 ? a : ~a) & ((row & 2) != 0 ? b : ~b) & ((row & 1) != 0 ? c : ~c);
            }
          }
          return result;
        });
  }

  private static long lowBits(long count) {
    return count >= Long.SIZE ? -1 : count <= 0 ? 0 : (1L << count) - 1;
  }
}
