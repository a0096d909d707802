package dev.yonder.simulator.ptx;

import dev.yonder.simulator.ptx.Statement.Variable;
import java.util.ArrayList;
import java.util.List;

/** Parses the declarations of variables and parameters, from just after their state space. */
final class VariableParser {
  private static final int MAX_ALIGNMENT = 1 << 20;

  private final Tokens tokens;
  private final OperandParser operands;

  private record Element(Type type, int bytes, int alignment, boolean managed) {}

  VariableParser(Tokens tokens, OperandParser operands) {
    this.tokens = tokens;
    this.operands = operands;
  }

  List<Variable> declaration(Space space, boolean external) {
    Element element = element();
    List<Variable> variables = new ArrayList<>();
    do {
      variables.add(variable(space, element, external));
    } while (tokens.accept(","));
    tokens.expect(";");
    return variables;
  }

  Variable parameter() {
    Element element = element();
    // These describe what a pointer points to, and change nothing about the parameter.
    if (tokens.accept(".ptr")) {
      while (tokens.peek().startsWith(".")) {
        if (tokens.next().equals(".align")) {
          tokens.integer();
        }
      }
    }
    return variable(Space.PARAM, element, false);
  }

  private Element element() {
    boolean managed = tokens.accept(".attribute");
    if (managed) {
      tokens.expect("(");
      if (!tokens.accept(".managed")) {
        throw PtxErrors.unsupported(
            tokens.line(), "a variable with the attribute " + tokens.peek());
      }
      tokens.expect(")");
    }
    long alignment = tokens.accept(".align") ? tokens.integer() : 1;
    if (Long.bitCount(alignment) != 1 || alignment < 0 || alignment > MAX_ALIGNMENT) {
      throw PtxErrors.invalid(tokens.line(), "an alignment of " + alignment + " is impossible");
    }
    int width = tokens.accept(".v2") ? 2 : 1;
    width = tokens.accept(".v4") ? 4 : width;
    if (!tokens.peek().startsWith(".")) {
      throw tokens.expected("a type");
    }
    int line = tokens.line();
    String word = tokens.next();
    String what = "a variable of type " + word;
    Type type = Type.named(word.substring(1)).orElseThrow(() -> PtxErrors.unsupported(line, what));
    int bytes = type.bytes() * width;
    return new Element(type, bytes, (int) Math.max(alignment, bytes), managed);
  }

  private Variable variable(Space space, Element element, boolean external) {
    int line = tokens.line();
    String name = tokens.name();
    long bytes = element.bytes();
    while (tokens.accept("[")) {
      long count = tokens.atNumber() ? tokens.integer() : 0;
      if (count < 0 || count > Integer.MAX_VALUE || bytes * count > Integer.MAX_VALUE) {
        throw PtxErrors.unsupported(line, "a variable of 2 GiB or more (" + name + ")");
      }
      bytes *= count;
      tokens.expect("]");
    }
    List<Operand> initialiser = new ArrayList<>();
    if (tokens.accept("=")) {
      flatten(operands.operand(), initialiser);
      long filled = (long) initialiser.size() * element.type().bytes();
      bytes = bytes == 0 ? filled : bytes;
      if (filled > bytes || (space != Space.GLOBAL && space != Space.CONST)) {
        throw PtxErrors.invalid(line, name + " cannot hold its initialiser");
      }
    }
    return new Variable(
        line,
        name,
        space,
        element.type(),
        element.alignment(),
        (int) bytes,
        external,
        element.managed(),
        initialiser);
  }

  private static void flatten(Operand operand, List<Operand> into) {
    if (operand instanceof Operand.Vector(List<Operand> elements)) {
      elements.forEach(element -> flatten(element, into));
    } else {
      into.add(operand);
    }
  }
}
