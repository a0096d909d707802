package dev.yonder.simulator.ptx;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** Parses operands and initialisers. */
final class OperandParser {
  private static final Pattern SINGLE = Pattern.compile("0[fF]\\p{XDigit}{8}");
  private static final Pattern DOUBLE = Pattern.compile("0[dD]\\p{XDigit}{16}");
  private static final Pattern DECIMAL = Pattern.compile("\\d+[.eE][-+eE\\d]*");

  private final Tokens tokens;

  OperandParser(Tokens tokens) {
    this.tokens = tokens;
  }

  /** Operands with commas between them, and then {@code closing}. */
  List<Operand> listUntil(String closing) {
    List<Operand> operands = new ArrayList<>();
    if (!tokens.accept(closing)) {
      do {
        operands.add(operand());
      } while (tokens.accept(","));
      tokens.expect(closing);
    }
    return operands;
  }

  Operand operand() {
    if (tokens.accept("{")) {
      return new Operand.Vector(listUntil("}"));
    }
    if (tokens.accept("(")) {
      return new Operand.Arguments(listUntil(")"));
    }
    if (tokens.accept("[")) {
      return address();
    }
    if (tokens.accept("!")) {
      return new Operand.Negated(new Operand.Name(tokens.name(), 0));
    }
    if (!tokens.atName()) {
      return literal();
    }
    String name = tokens.name();
    // A global's generic address is its global address.
    if (name.equals("generic") && tokens.accept("(")) {
      name = tokens.name();
      tokens.expect(")");
    }
    Operand first = new Operand.Name(name, offset());
    return tokens.accept("|") ? new Operand.Pair(first, new Operand.Name(tokens.name(), 0)) : first;
  }

  private Operand address() {
    Operand base =
        tokens.atName()
            ? new Operand.Name(tokens.name(), 0)
            : new Operand.IntegerLiteral(tokens.integer());
    long offset = offset();
    if (tokens.accept(",")) {
      // A texture's coordinates. Its instruction is refused later, by name.
      return new Operand.Arguments(listUntil("]"));
    }
    tokens.expect("]");
    return new Operand.Address(base, offset);
  }

  private long offset() {
    boolean plus = tokens.accept("+");
    if (tokens.accept("-")) {
      return -tokens.integer();
    }
    return plus ? tokens.integer() : 0;
  }

  private Operand literal() {
    boolean negative = tokens.accept("-");
    if (!tokens.atNumber()) {
      throw tokens.expected("an operand");
    }
    String text = tokens.peek();
    if (SINGLE.matcher(text).matches()) {
      return floating(Long.parseLong(text.substring(2), 16), Type.F32, negative);
    }
    if (DOUBLE.matcher(text).matches()) {
      return floating(Long.parseUnsignedLong(text.substring(2), 16), Type.F64, negative);
    }
    if (DECIMAL.matcher(text).matches()) {
      return floating(Double.doubleToRawLongBits(Double.parseDouble(text)), Type.F64, negative);
    }
    long value = tokens.integer();
    if (tokens.accept("(")) {
      Operand masked = new Operand.Masked(value, operand());
      tokens.expect(")");
      return masked;
    }
    return new Operand.IntegerLiteral(negative ? -value : value);
  }

  private Operand floating(long bits, Type type, boolean negative) {
    tokens.next();
    return new Operand.FloatLiteral(negative ? bits ^ (1L << (type.bits() - 1)) : bits, type);
  }
}
