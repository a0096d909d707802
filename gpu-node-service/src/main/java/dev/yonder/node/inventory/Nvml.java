package dev.yonder.node.inventory;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.util.Arrays;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import org.slf4j.LoggerFactory;

/** NVIDIA's management library. Thread-safe. */
@FunctionalInterface
public interface Nvml {
  int SUCCESS = 0;
  int LIBRARY_NOT_FOUND = 12;
  int FUNCTION_NOT_FOUND = 13;

  /** Calls a function whose arguments are each an Integer or a MemorySegment, for its result. */
  int call(String function, Object... arguments);

  /** The handle of the card with this UUID. */
  default Optional<MemorySegment> device(String uuid) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment handle = arena.allocate(ADDRESS);
      return call("nvmlDeviceGetHandleByUUID", arena.allocateFrom(uuid), handle) == SUCCESS
          ? Optional.of(handle.get(ADDRESS, 0))
          : Optional.empty();
    }
  }

  /** This machine's library, which is loaded at first use. Without one, every call fails. */
  static Nvml installed() {
    return Library.INSTALLED;
  }

  /** A library that has been loaded. It is never shut down, and holds no device memory. */
  final class Library implements Nvml {
    private static final Nvml INSTALLED = load();

    private final SymbolLookup symbols;
    private final Map<String, Optional<MethodHandle>> functions = new ConcurrentHashMap<>();

    private Library(SymbolLookup symbols) {
      this.symbols = symbols;
    }

    @Override
    public int call(String function, Object... arguments) {
      MethodHandle handle =
          functions.computeIfAbsent(function, _ -> link(function, arguments)).orElse(null);
      try {
        return handle == null ? FUNCTION_NOT_FOUND : (int) handle.invokeWithArguments(arguments);
      } catch (Throwable e) {
        throw new IllegalStateException(function + " cannot be called", e);
      }
    }

    private Optional<MethodHandle> link(String function, Object... arguments) {
      MemoryLayout[] layouts =
          Arrays.stream(arguments)
              .map(argument -> argument instanceof Integer ? JAVA_INT : ADDRESS)
              .toArray(MemoryLayout[]::new);
      return symbols
          .find(function)
          .map(
              symbol ->
                  Linker.nativeLinker()
                      .downcallHandle(symbol, FunctionDescriptor.of(JAVA_INT, layouts)));
    }

    private static Nvml load() {
      String reason;
      try {
        Nvml library = new Library(SymbolLookup.libraryLookup("libnvidia-ml.so.1", Arena.global()));
        int result = library.call("nvmlInit_v2");
        if (result == SUCCESS) {
          return library;
        }
        reason = "nvmlInit_v2 returned " + result;
      } catch (IllegalArgumentException e) {
        reason = String.valueOf(e.getMessage());
      }
      LoggerFactory.getLogger(Nvml.class)
          .warn("clients will see no readings of the GPUs: {}", reason);
      return (_, _) -> LIBRARY_NOT_FOUND;
    }
  }
}
