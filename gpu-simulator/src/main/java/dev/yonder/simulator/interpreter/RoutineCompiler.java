package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Operand;
import dev.yonder.simulator.ptx.PtxErrors;
import dev.yonder.simulator.ptx.Space;
import dev.yonder.simulator.ptx.Statement;
import dev.yonder.simulator.ptx.Statement.Variable;
import dev.yonder.simulator.ptx.Type;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * Compiles one function's body. Every operand becomes an index into the frame's registers: a value
 * that differs between threads but is not a register is put in one by an extra step.
 */
final class RoutineCompiler {
  private final Program program;
  private final Routine routine;
  private final List<Step> steps = new ArrayList<>();
  private final List<Integer> lines = new ArrayList<>();
  private final Map<Long, Integer> constants = new HashMap<>();
  private Names names;
  private int registerCount;
  private int line;

  RoutineCompiler(Program program, Routine routine, Names moduleNames) {
    this.program = program;
    this.routine = routine;
    this.names = new Names(moduleNames);
    this.line = routine.source.line();
  }

  void compile() {
    names.declare("_", new Symbol.Register(newRegister()));
    declareParameters(routine.source.results(), routine.results);
    declareParameters(routine.source.parameters(), routine.parameters);
    scope(routine.source.body());
    emit(Lane::leave);
    routine.steps = steps.toArray(Step[]::new);
    routine.lines = lines.stream().mapToInt(Integer::intValue).toArray();
    routine.registers = new long[registerCount];
    constants.forEach((value, index) -> routine.registers[index] = value);
  }

  Program program() {
    return program;
  }

  Routine routine() {
    return routine;
  }

  @Nullable Symbol find(String name) {
    return names.find(name, this::newRegister);
  }

  int newRegister() {
    return registerCount++;
  }

  int destination(Operand operand) {
    if (operand instanceof Operand.Name(String name, long offset)
        && offset == 0
        && find(name) instanceof Symbol.Register(int index)) {
      return index;
    }
    throw PtxErrors.invalid(line, "the destination is not a declared register");
  }

  int source(Operand operand, Type type) {
    return switch (operand) {
      case Operand.Name(String name, long offset) -> named(name, offset);
      case Operand.Negated(Operand predicate) -> {
        int index = source(predicate, Type.PRED);
        yield computed(lane -> lane.get(index) ^ 1);
      }
      default -> constant(Literals.bits(operand, type, line));
    };
  }

  int constant(long value) {
    return constants.computeIfAbsent(value, _ -> newRegister());
  }

  private int named(String name, long offset) {
    return switch (find(name)) {
      case Symbol.Register(int index) ->
          offset == 0 ? index : computed(lane -> lane.get(index) + offset);
      case Symbol.Fixed fixed -> constant(fixed.address() + offset);
      case Symbol.Function(Routine function) -> constant(function.address);
      case Symbol.InFrame(Slot slot) -> computed(lane -> lane.frameStart() + slot.start() + offset);
      case Symbol.Shared(int index) -> {
        routine.sharedVariables.set(index);
        yield computed(lane -> lane.block.launch.kernel().sharedOffset(index) + offset);
      }
      case Symbol.Label _, Symbol.BranchTargets _ ->
          throw PtxErrors.invalid(line, "the label " + name + " is not a value");
      case null ->
          computed(
              SpecialRegisters.named(name)
                  .orElseThrow(
                      () -> PtxErrors.unsupported(line, name + ", which is not defined here,")));
    };
  }

  private int computed(ToLongFunction<Lane> value) {
    int index = newRegister();
    emit(lane -> lane.set(index, value.applyAsLong(lane)));
    return index;
  }

  private void declareParameters(List<Variable> parameters, List<Slot> slots) {
    for (int i = 0; i < slots.size(); i++) {
      names.declare(
          parameters.get(i).name(),
          routine.source.kernel()
              ? new Symbol.Fixed(Windows.ARGUMENTS + slots.get(i).start(), Space.PARAM)
              : new Symbol.InFrame(slots.get(i)));
    }
  }

  private void scope(Statement.Scope scope) {
    Names outer = names;
    int frameEnd = routine.frame.end();
    names = new Names(outer);
    for (Statement statement : scope.statements()) {
      if (statement instanceof Statement.Label(String name)) {
        names.declare(name, new Symbol.Label());
      }
    }
    scope.statements().forEach(this::statement);
    routine.frame.rewind(frameEnd);
    names = outer;
  }

  private void statement(Statement statement) {
    switch (statement) {
      case Statement.Instruction instruction -> instruction(instruction);
      case Statement.Scope inner -> scope(inner);
      case Statement.Label(String name) -> label(name).step = steps.size();
      case Statement.BranchTargets(String name, List<String> labels) ->
          names.declare(name, new Symbol.BranchTargets(labels));
      case Statement.Register(String name) ->
          names.declare(name, new Symbol.Register(newRegister()));
      case Statement.RegisterRange(String prefix, long count) -> names.declareRange(prefix, count);
      case Variable variable ->
          names.declare(
              variable.name(),
              variable.space() == Space.SHARED
                  ? program.declareShared(variable)
                  : new Symbol.InFrame(routine.frame.place(variable)));
    }
  }

  Symbol.Label label(String name) {
    if (find(name) instanceof Symbol.Label label) {
      return label;
    }
    throw PtxErrors.invalid(line, "there is no label " + name);
  }

  private void instruction(Statement.Instruction instruction) {
    line = instruction.line();
    Step step = InstructionSet.compile(new Decoder(instruction, this));
    Operand guard = instruction.guard();
    if (guard == null) {
      emit(step);
      return;
    }
    boolean wanted = !(guard instanceof Operand.Negated);
    int predicate =
        source(guard instanceof Operand.Negated(Operand inner) ? inner : guard, Type.PRED);
    emit(
        lane -> {
          if (lane.isTrue(predicate) == wanted) {
            step.run(lane);
          }
        });
  }

  private void emit(Step step) {
    steps.add(step);
    lines.add(line);
  }
}
