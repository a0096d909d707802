package dev.yonder.cli.cluster;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import dev.yonder.cli.common.CommandFailure;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.List;
import java.util.Map;

/** execve(2), so that a service has the process id that its supervisor started and signals. */
final class Exec {
  private Exec() {}

  /** Returns only if the process could not be replaced. */
  static CommandFailure replaceProcess(List<String> command, Map<String, String> environment) {
    Linker linker = Linker.nativeLinker();
    MethodHandle execve =
        linker.downcallHandle(
            linker.defaultLookup().findOrThrow("execve"),
            FunctionDescriptor.of(JAVA_INT, ADDRESS, ADDRESS, ADDRESS));
    List<String> variables =
        environment.entrySet().stream().map(each -> each.getKey() + "=" + each.getValue()).toList();
    String failure = "cannot execute " + command.getFirst();
    try (Arena arena = Arena.ofConfined()) {
      execve.invoke(
          arena.allocateFrom(command.getFirst()), array(arena, command), array(arena, variables));
      return new CommandFailure(failure);
    } catch (Throwable e) {
      return new CommandFailure(failure + ": " + e);
    }
  }

  /** C strings, and then a null pointer. */
  private static MemorySegment array(Arena arena, List<String> strings) {
    MemorySegment array = arena.allocate(ADDRESS, strings.size() + 1L);
    for (int i = 0; i < strings.size(); i++) {
      array.setAtIndex(ADDRESS, i, arena.allocateFrom(strings.get(i)));
    }
    return array;
  }
}
