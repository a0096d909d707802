package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.ptx.Operand;
import dev.yonder.simulator.ptx.PtxErrors;
import java.util.List;
import java.util.Map;

/** Direct and indirect calls, and the functions that the driver provides: printf and assert. */
final class Calls {
  private Calls() {}

  /** {@code call (results), function, (arguments), prototype}, of which only one part is a must. */
  static Step call(Decoder d) {
    d.anyOf("uni");
    boolean hasResults = d.operand(0) instanceof Operand.Arguments;
    int at = hasResults ? 1 : 0;
    String name = d.nameAt(at);
    boolean hasArguments =
        d.operandCount() > at + 1 && d.operand(at + 1) instanceof Operand.Arguments;
    List<Slot> results = hasResults ? slots(d, 0) : List.of();
    List<Slot> arguments = hasArguments ? slots(d, at + 1) : List.of();
    RoutineCompiler compiler = d.compiler();
    Symbol symbol = compiler.find(name);
    if (symbol instanceof Symbol.Function(Routine callee)) {
      if (!fits(callee, arguments, results)) {
        throw d.invalid("does not match the parameters of " + name);
      }
      compiler.routine().callees.add(callee);
      return lane -> lane.enter(callee, arguments, results);
    }
    if (symbol instanceof Symbol.Register(int pointer)) {
      d.nameAt(at + (hasArguments ? 2 : 1));
      Map<Long, Routine> functions = compiler.program().functions();
      compiler.routine().callees.addAll(functions.values());
      return lane -> {
        Routine callee = functions.get(lane.get(pointer));
        if (callee == null || !fits(callee, arguments, results)) {
          throw new DriverException(
              Result.INVALID_PC, "no such function is at 0x%x".formatted(lane.get(pointer)));
        }
        lane.enter(callee, arguments, results);
      };
    }
    if (name.equals("vprintf")
        && sizes(arguments).equals(List.of(8, 8))
        && (results.isEmpty() || sizes(results).equals(List.of(4)))) {
      return lane -> printf(lane, arguments, results);
    }
    if (name.equals("__assertfail") && sizes(arguments).equals(List.of(8, 8, 4, 8, 8))) {
      return lane -> failAssertion(lane, arguments);
    }
    throw PtxErrors.unsupported(d.line(), "a call to the external function " + name);
  }

  private static List<Slot> slots(Decoder d, int position) {
    return ((Operand.Arguments) d.operand(position))
        .elements().stream().map(element -> slot(d, element)).toList();
  }

  private static Slot slot(Decoder d, Operand operand) {
    if (operand instanceof Operand.Name name
        && d.compiler().find(name.text()) instanceof Symbol.InFrame(Slot slot)) {
      return slot;
    }
    throw PtxErrors.unsupported(d.line(), "a call's argument or result outside .param space");
  }

  private static boolean fits(Routine callee, List<Slot> arguments, List<Slot> results) {
    return sizes(arguments).equals(sizes(callee.parameters))
        && sizes(results).equals(sizes(callee.results));
  }

  private static List<Integer> sizes(List<Slot> slots) {
    return slots.stream().map(Slot::bytes).toList();
  }

  private static void printf(Lane lane, List<Slot> arguments, List<Slot> results) {
    int count =
        Printing.printf(lane, argument(lane, arguments.get(0)), argument(lane, arguments.get(1)));
    for (Slot result : results) {
      Memory.write(lane.stack(), lane.frameStart() + result.start(), result.bytes(), count);
    }
  }

  private static void failAssertion(Lane lane, List<Slot> arguments) {
    throw Printing.failedAssertion(
        lane,
        argument(lane, arguments.get(0)),
        argument(lane, arguments.get(1)),
        (int) argument(lane, arguments.get(2)),
        argument(lane, arguments.get(3)));
  }

  private static long argument(Lane lane, Slot slot) {
    return Memory.read(lane.stack(), lane.frameStart() + slot.start(), slot.bytes());
  }
}
