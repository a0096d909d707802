package dev.yonder.worker.execute;

import java.lang.reflect.Constructor;
import java.lang.reflect.InvocationTargetException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;

/**
 * The parts of one machine, one of each class. A part that was not given is made on first use, by
 * its only constructor, from the parts that this names. For the executing thread.
 */
final class Parts {
  private final List<Object> parts = new ArrayList<>();

  Parts(Object... given) {
    parts.add(this);
    parts.addAll(Arrays.asList(given));
  }

  <T> T add(T part) {
    parts.add(part);
    return part;
  }

  <T> T get(Class<T> type) {
    return find(type).orElseGet(() -> make(type));
  }

  /** What handles {@code worker=things}: a part that implements ThingsCalls, or else Things. */
  <T> T group(Class<T> calls) {
    return find(calls).orElseGet(() -> calls.cast(get(namesake(calls))));
  }

  private <T> Optional<T> find(Class<T> type) {
    return parts.stream().filter(type::isInstance).findFirst().map(type::cast);
  }

  private static Class<?> namesake(Class<?> calls) {
    String name = calls.getSimpleName().replaceFirst("Calls$", "");
    try {
      return Class.forName(Parts.class.getPackageName() + "." + name);
    } catch (ClassNotFoundException e) {
      throw new LinkageError("the call table needs a class " + name, e);
    }
  }

  private <T> T make(Class<T> type) {
    Constructor<?>[] constructors = type.getDeclaredConstructors();
    if (constructors.length != 1) {
      throw new LinkageError(type.getName() + " was not given, and has no single constructor");
    }
    Object[] needs = Arrays.stream(constructors[0].getParameterTypes()).map(this::get).toArray();
    try {
      return add(type.cast(constructors[0].newInstance(needs)));
    } catch (ReflectiveOperationException e) {
      if (e instanceof InvocationTargetException
          && e.getCause() instanceof RuntimeException cause) {
        throw cause;
      }
      throw new LinkageError("cannot make " + type.getName(), e);
    }
  }
}
