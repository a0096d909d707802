package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.ptx.Operand;
import dev.yonder.simulator.ptx.PtxErrors;
import dev.yonder.simulator.ptx.Space;
import dev.yonder.simulator.ptx.Statement.Instruction;
import dev.yonder.simulator.ptx.Type;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.LongBinaryOperator;
import java.util.function.LongUnaryOperator;

/**
 * One instruction, as it is taken apart. Asking for a modifier consumes it, and one that is left at
 * the end refuses the instruction, so none is ever ignored by accident.
 */
final class Decoder {
  private final Instruction instruction;
  private final RoutineCompiler compiler;
  private final String name;
  private final List<String> modifiers;
  private int operandsUsed;

  @FunctionalInterface
  interface Ternary {
    long apply(long a, long b, long c);
  }

  /** The registers of {@code d|p}. Where there is no {@code p}, the second is a spare. */
  record Outputs(int first, int second) {}

  Decoder(Instruction instruction, RoutineCompiler compiler) {
    this.instruction = instruction;
    this.compiler = compiler;
    modifiers = new ArrayList<>(List.of(instruction.opcode().split("\\.", -1)));
    name = modifiers.removeFirst();
  }

  String name() {
    return name;
  }

  String opcode() {
    return instruction.opcode();
  }

  int line() {
    return instruction.line();
  }

  RoutineCompiler compiler() {
    return compiler;
  }

  boolean isFloat() {
    return modifiers.contains("f32") || modifiers.contains("f64");
  }

  boolean has(String modifier) {
    return modifiers.remove(modifier);
  }

  /** The first of these that it has, or the empty string. */
  String anyOf(String... choices) {
    for (String choice : choices) {
      if (has(choice)) {
        return choice;
      }
    }
    return "";
  }

  String oneOf(String... choices) {
    String choice = anyOf(choices);
    require(!choice.isEmpty());
    return choice;
  }

  void ignoreStartingWith(String prefix) {
    modifiers.removeIf(modifier -> modifier.startsWith(prefix));
  }

  Type type() {
    return take(Type::named).orElseThrow(this::unsupported);
  }

  Type integerType() {
    Type type = type();
    require(!type.isFloat());
    return type;
  }

  Type floatType() {
    Type type = type();
    require(type == Type.F32 || type == Type.F64);
    return type;
  }

  Space space() {
    return take(Space::named).orElse(Space.GENERIC);
  }

  /** .rn and the like, or with the suffix "i", .rni and the like. */
  Optional<Rounding> rounding(String suffix) {
    for (Rounding mode : Rounding.values()) {
      if (has(mode.name().toLowerCase(Locale.ROOT) + suffix)) {
        return Optional.of(mode);
      }
    }
    return Optional.empty();
  }

  int operandCount() {
    return instruction.operands().size();
  }

  Operand operand(int position) {
    if (position >= operandCount()) {
      throw invalid("has too few operands");
    }
    operandsUsed = Math.max(operandsUsed, position + 1);
    return instruction.operands().get(position);
  }

  String nameAt(int position) {
    if (operand(position) instanceof Operand.Name operand) {
      return operand.text();
    }
    throw invalid("needs a name as operand " + (position + 1));
  }

  /** The elements of a vector operand, or a scalar one alone. */
  List<Operand> elements(int position) {
    Operand operand = operand(position);
    return operand instanceof Operand.Vector(List<Operand> elements) ? elements : List.of(operand);
  }

  int in(int position, Type type) {
    return compiler.source(operand(position), type);
  }

  int out() {
    return compiler.destination(operand(0));
  }

  Outputs outs() {
    return operand(0) instanceof Operand.Pair(Operand first, Operand second)
        ? new Outputs(compiler.destination(first), compiler.destination(second))
        : new Outputs(out(), compiler.newRegister());
  }

  /**
   * {@code d = operation(a)}. Here and below, each input arrives extended from its type. A result
   * may leave anything above its own type's bits, since every reader extends.
   */
  Step unary(Type type, LongUnaryOperator operation) {
    int d = out();
    int a = in(1, type);
    return lane -> lane.set(d, operation.applyAsLong(lane.get(a, type)));
  }

  Step binary(Type type, LongBinaryOperator operation) {
    return binary(type, type, operation);
  }

  Step binary(Type first, Type second, LongBinaryOperator operation) {
    int d = out();
    int a = in(1, first);
    int b = in(2, second);
    return lane -> lane.set(d, operation.applyAsLong(lane.get(a, first), lane.get(b, second)));
  }

  Step ternary(Type first, Type second, Type third, Ternary operation) {
    int d = out();
    int a = in(1, first);
    int b = in(2, second);
    int c = in(3, third);
    return lane ->
        lane.set(d, operation.apply(lane.get(a, first), lane.get(b, second), lane.get(c, third)));
  }

  void finish() {
    require(modifiers.isEmpty());
    if (operandsUsed < operandCount()) {
      throw invalid("has too many operands");
    }
  }

  void require(boolean supported) {
    if (!supported) {
      throw unsupported();
    }
  }

  DriverException unsupported() {
    return PtxErrors.unsupported(line(), "the instruction " + opcode());
  }

  DriverException invalid(String problem) {
    return PtxErrors.invalid(line(), opcode() + " " + problem);
  }

  private <T> Optional<T> take(Function<String, Optional<T>> meaning) {
    for (int i = 0; i < modifiers.size(); i++) {
      Optional<T> found = meaning.apply(modifiers.get(i));
      if (found.isPresent()) {
        modifiers.remove(i);
        return found;
      }
    }
    return Optional.empty();
  }
}
