package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.memory.ModuleMemory;
import dev.yonder.simulator.memory.Region;
import dev.yonder.simulator.ptx.Operand;
import dev.yonder.simulator.ptx.PtxErrors;
import dev.yonder.simulator.ptx.Source;
import dev.yonder.simulator.ptx.Space;
import dev.yonder.simulator.ptx.Statement.Variable;
import dev.yonder.simulator.ptx.Type;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** A loaded module: its compiled functions, and its variables in device memory. */
public final class Program {
  private final Region region;
  private final Names names = new Names(null);
  private final Map<String, Slot> variables = new HashMap<>();
  private final List<Variable> sharedVariables = new ArrayList<>();
  private final Map<Long, Routine> functions = new HashMap<>();
  private final Map<String, Long> addresses = new HashMap<>();
  private final List<Kernel> kernels = new ArrayList<>();
  private int constantBytes;

  private Program(Region region) {
    this.region = region;
  }

  /** Compiles all of it, so that whatever cannot run is refused now and not in mid-kernel. */
  public static Program load(Source source, ModuleMemory memory) {
    Layout layout = new Layout("a module's variables", Integer.MAX_VALUE);
    Map<String, Slot> offsets = new HashMap<>();
    for (Variable variable : source.variables()) {
      if (variable.space() != Space.SHARED && !variable.external()) {
        offsets.put(variable.name(), layout.place(variable));
      }
    }
    List<Slot> managed =
        source.variables().stream()
            .filter(variable -> variable.managed() && !variable.external())
            .map(variable -> offsets.get(variable.name()))
            .toList();
    Region region = memory.allocate(layout.bytes(), !managed.isEmpty());
    managed.forEach(slot -> memory.markManaged(region.start() + slot.start(), slot.bytes()));
    Program program = new Program(region);
    try {
      program.link(source, offsets);
      return program;
    } catch (RuntimeException | Error e) {
      memory.free(program.region);
      throw e;
    }
  }

  public Region region() {
    return region;
  }

  public List<Kernel> kernels() {
    return List.copyOf(kernels);
  }

  public Optional<Slot> variable(String name) {
    return Optional.ofNullable(variables.get(name));
  }

  public int constantBytes() {
    return constantBytes;
  }

  /** The device functions, by address. */
  Map<Long, Routine> functions() {
    return functions;
  }

  Symbol declareShared(Variable variable) {
    sharedVariables.add(variable);
    return new Symbol.Shared(sharedVariables.size() - 1);
  }

  private void link(Source source, Map<String, Slot> offsets) {
    List<Routine> routines = new ArrayList<>();
    for (Source.Function function : source.functions()) {
      Routine routine = new Routine(function, Windows.FUNCTIONS + 16L * routines.size());
      routines.add(routine);
      if (!function.kernel()) {
        functions.put(routine.address, routine);
        addresses.put(function.name(), routine.address);
        names.declare(function.name(), new Symbol.Function(routine));
      }
    }
    for (Variable variable : source.variables()) {
      Slot offset = offsets.get(variable.name());
      if (variable.space() == Space.SHARED) {
        names.declare(variable.name(), declareShared(variable));
      } else if (offset != null) {
        long address = region.start() + offset.start();
        variables.put(variable.name(), new Slot(address, offset.bytes()));
        addresses.put(variable.name(), address);
        names.declare(variable.name(), new Symbol.Fixed(address, variable.space()));
        constantBytes += variable.space() == Space.CONST ? variable.bytes() : 0;
      }
    }
    for (Variable variable : source.variables()) {
      Slot offset = offsets.get(variable.name());
      if (offset != null) {
        initialise(variable, region.bytes().asSlice(offset.start(), offset.bytes()));
      }
    }
    routines.forEach(routine -> new RoutineCompiler(this, routine, names).compile());
    for (Routine routine : routines) {
      if (routine.source.kernel()) {
        kernels.add(new Kernel(routine, sharedVariables));
      }
    }
  }

  private void initialise(Variable variable, MemorySegment bytes) {
    Type type = variable.type();
    long offset = 0;
    for (Operand element : variable.initialiser()) {
      Memory.write(bytes, offset, type.bytes(), valueOf(element, type, variable.line()));
      offset += type.bytes();
    }
  }

  private long valueOf(Operand element, Type type, int line) {
    return switch (element) {
      case Operand.Name(String name, long offset) -> {
        Long address = addresses.get(name);
        if (address == null) {
          throw PtxErrors.unsupported(line, "the address of " + name + " in an initialiser");
        }
        yield address + offset;
      }
      case Operand.Masked(long mask, Operand value) ->
          (valueOf(value, Type.U64, line) & mask) >>> Long.numberOfTrailingZeros(mask);
      default -> Literals.bits(element, type, line);
    };
  }
}
