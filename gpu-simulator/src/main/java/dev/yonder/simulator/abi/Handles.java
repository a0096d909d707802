package dev.yonder.simulator.abi;

import java.util.HashMap;
import java.util.Map;
import java.util.function.Predicate;

/**
 * The objects behind opaque handles. A handle is never reused, so a stale one is always noticed.
 * Guarded by the driver's lock.
 */
public final class Handles {
  private final Map<Long, Object> objects = new HashMap<>();
  private long last = 0x5100_0000_0000L;

  public long add(Object object) {
    last += 16;
    objects.put(last, object);
    return last;
  }

  public <T> T get(long handle, Class<T> type) {
    Object object = objects.get(handle);
    if (object == null || !type.isInstance(object)) {
      throw new DriverException(Result.INVALID_HANDLE);
    }
    return type.cast(object);
  }

  public <T> T find(Class<T> type, Predicate<T> wanted) {
    return objects.values().stream()
        .filter(type::isInstance)
        .map(type::cast)
        .filter(wanted)
        .findAny()
        .orElseThrow(() -> new DriverException(Result.INVALID_HANDLE));
  }

  public <T> T remove(long handle, Class<T> type) {
    T object = get(handle, type);
    objects.remove(handle);
    return object;
  }
}
