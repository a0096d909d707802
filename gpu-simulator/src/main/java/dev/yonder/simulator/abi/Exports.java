package dev.yonder.simulator.abi;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static java.lang.foreign.ValueLayout.JAVA_SHORT;

import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemoryLayout;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.SymbolLookup;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.locks.Lock;
import java.util.function.Consumer;

/**
 * Makes a C function pointer of each {@link DriverCall} method, when it is first asked for. Safe
 * for any thread.
 */
public final class Exports implements SymbolLookup {
  private static final Map<Class<?>, MemoryLayout> LAYOUTS =
      Map.of(
          long.class,
          JAVA_LONG,
          int.class,
          JAVA_INT,
          float.class,
          JAVA_FLOAT,
          short.class,
          JAVA_SHORT,
          byte.class,
          JAVA_BYTE);

  private final Map<String, Export> exports = new HashMap<>();
  private final Map<String, MemorySegment> stubs = new ConcurrentHashMap<>();
  private final Lock lock;
  private final Consumer<DriverCall.Needs> precondition;
  private final Consumer<String> diagnostics;

  /** Every call holds {@code lock}, and first passes {@code precondition}, which may throw. */
  public Exports(
      List<Object> topics,
      Lock lock,
      Consumer<DriverCall.Needs> precondition,
      Consumer<String> diagnostics) {
    this.lock = lock;
    this.precondition = precondition;
    this.diagnostics = diagnostics;
    for (Object topic : topics) {
      for (Method method : topic.getClass().getDeclaredMethods()) {
        DriverCall call = method.getAnnotation(DriverCall.class);
        if (call != null) {
          method.setAccessible(true);
          exports.put(method.getName(), new Export(topic, method, call.value()));
        }
      }
    }
  }

  @Override
  public Optional<MemorySegment> find(String name) {
    return Optional.ofNullable(exports.get(name))
        .map(export -> stubs.computeIfAbsent(name, _ -> stub(export)));
  }

  @SuppressWarnings("restricted")
  private MemorySegment stub(Export export) {
    MemoryLayout[] parameters =
        Arrays.stream(export.method().getParameterTypes())
            .map(LAYOUTS::get)
            .toArray(MemoryLayout[]::new);
    FunctionDescriptor descriptor = FunctionDescriptor.of(JAVA_INT, parameters);
    MethodHandle target;
    try {
      target =
          MethodHandles.lookup()
              .bind(this, "call", MethodType.methodType(int.class, Export.class, Object[].class))
              .bindTo(export)
              .asCollector(Object[].class, parameters.length)
              .asType(descriptor.toMethodType());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("cannot export " + export.method().getName(), e);
    }
    // Never freed: a call through a pointer that has outlived the simulator must get an error.
    return Linker.nativeLinker().upcallStub(target, descriptor, Arena.global());
  }

  /** An exception that left an upcall would end the JVM, so none does. */
  int call(Export export, Object[] arguments) {
    lock.lock();
    try {
      precondition.accept(export.needs());
      export.method().invoke(export.topic(), arguments);
      return Result.SUCCESS.code();
    } catch (InvocationTargetException e) {
      return explain(export, e.getTargetException());
    } catch (Throwable e) {
      return explain(export, e);
    } finally {
      lock.unlock();
    }
  }

  private int explain(Export export, Throwable thrown) {
    Result result = Result.UNKNOWN;
    try {
      String name = export.method().getName();
      if (thrown instanceof DriverException failure) {
        result = failure.result();
        failure.reason().ifPresent(reason -> diagnostics.accept(name + ": " + reason));
      } else {
        result = thrown instanceof OutOfMemoryError ? Result.OUT_OF_MEMORY : Result.UNKNOWN;
        diagnostics.accept(name + ": " + thrown);
      }
      return result.code();
    } catch (Throwable _) {
      return result.code();
    }
  }

  record Export(Object topic, Method method, DriverCall.Needs needs) {}
}
