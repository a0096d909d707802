package dev.yonder.worker.execute;

import static java.util.Objects.requireNonNull;

import dev.yonder.protocol.stream.MalformedFrameException;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Maps the client's handles, which are small numbers, to the driver's. Handle 0 is the legacy
 * stream. Entries are reused, so that making events in a loop allocates nothing. For the executing
 * thread.
 */
final class Handles {
  static final int LIMIT = 1 << 24;

  private static final class Entry {
    @Nullable Kind kind;
    long real;
    int owner;
    float age;
    int @Nullable [] layout;
    @Nullable Object state;
    final List<Integer> children = new ArrayList<>();
    final List<Runnable> cleanUps = new ArrayList<>();
  }

  private final long created;
  private final Map<Long, Integer> byReal = new HashMap<>();
  private int[] used = new int[16];
  private int usedCount;
  private boolean boundAny;
  private @Nullable Entry[] entries = new Entry[1024];

  Handles(Arena arena) {
    created = Native.allocate(arena, Long.BYTES);
    entry(0).kind = Kind.STREAM;
  }

  /** Where a call that creates an object leaves the driver's handle. */
  long created() {
    return created;
  }

  void requireVacant(int handle) {
    if (handle < 0 || handle >= LIMIT || kind(handle) != null) {
      throw new MalformedFrameException("handle " + handle + " is taken or out of range");
    }
  }

  /** A kernel passes for a function, as it does in the driver. */
  int require(int handle, Kind kind) {
    Kind actual = kind(handle);
    if (actual != kind && !(kind == Kind.FUNCTION && actual == Kind.KERNEL)) {
      throw new CudaException(Results.CUDA_ERROR_INVALID_HANDLE);
    }
    if (usedCount == used.length) {
      used = Arrays.copyOf(used, 2 * usedCount);
    }
    used[usedCount++] = handle;
    return handle;
  }

  /** Starts a frame. The handles that are required from now on are those that it names. */
  void clearUsed() {
    usedCount = 0;
    boundAny = false;
  }

  int usedCount() {
    return usedCount;
  }

  int used(int index) {
    return used[index];
  }

  boolean boundAny() {
    return boundAny;
  }

  int owner(int handle) {
    return entry(handle).owner;
  }

  /** The object that owns this one, through any others, or else itself. */
  int root(int handle) {
    int owner = entry(handle).owner;
    return owner == 0 ? handle : root(owner);
  }

  List<Integer> all(Kind kind) {
    return IntStream.range(1, entries.length)
        .filter(handle -> kind(handle) == kind)
        .boxed()
        .toList();
  }

  /** How many milliseconds earlier than its last record a restored event really was. */
  float age(int event) {
    return entry(event).age;
  }

  void setAge(int event, float age) {
    entry(event).age = age;
  }

  Kind kindOf(int handle) {
    return requireNonNull(kind(handle));
  }

  @Nullable Kind kind(int handle) {
    Entry entry = handle >= 0 && handle < entries.length ? entries[handle] : null;
    return entry == null ? null : entry.kind;
  }

  long real(int handle) {
    return entry(handle).real;
  }

  void bindCreated(int handle, Kind kind, int owner) {
    bind(handle, kind, Native.getLong(created), owner);
  }

  /** With an owner other than 0, the handle is forgotten when the owner is. */
  void bind(int handle, Kind kind, long real, int owner) {
    Entry entry = entry(handle);
    entry.kind = kind;
    entry.real = real;
    entry.owner = owner;
    entry.age = 0;
    if (isIndexed(kind)) {
      byReal.put(real, handle);
    }
    boundAny = true;
    if (owner != 0) {
      entry(owner).children.add(handle);
    }
  }

  /** The handle for one of the driver's, or 0. */
  int of(long real, Kind kind) {
    if (!isIndexed(kind)) {
      return all(kind).stream().filter(handle -> real(handle) == real).findFirst().orElse(0);
    }
    int handle = byReal.getOrDefault(real, 0);
    return kind(handle) == kind ? handle : 0;
  }

  private static boolean isIndexed(@Nullable Kind kind) {
    return kind == Kind.NODE || kind == Kind.FUNCTION || kind == Kind.KERNEL;
  }

  /** Makes a handle that had no owner end with this one. */
  void adopt(int owner, int handle) {
    entry(handle).owner = owner;
    entry(owner).children.add(handle);
  }

  List<Integer> children(int handle) {
    return entry(handle).children;
  }

  /** A function's parameters as pairs of offset and size, once it has been described. */
  int @Nullable [] layout(int handle) {
    return entry(handle).layout;
  }

  void setLayout(int handle, int[] layout) {
    entry(handle).layout = layout;
  }

  /** What a part keeps about an object, until the handle is forgotten. */
  <T> @Nullable T state(int handle, Class<T> type) {
    return type.cast(entry(handle).state);
  }

  void setState(int handle, Object state) {
    entry(handle).state = state;
  }

  void whenForgotten(int handle, Runnable cleanUp) {
    entry(handle).cleanUps.add(cleanUp);
  }

  void forget(int handle) {
    if (handle == 0) {
      return;
    }
    Entry entry = entry(handle);
    if (entry.owner != 0) {
      entry(entry.owner).children.remove((Object) handle);
    }
    while (!entry.children.isEmpty()) {
      int child = entry.children.removeLast();
      entry(child).owner = 0;
      forget(child);
    }
    while (!entry.cleanUps.isEmpty()) {
      entry.cleanUps.removeLast().run();
    }
    if (isIndexed(entry.kind)) {
      byReal.remove(entry.real, handle);
    }
    entry.kind = null;
    entry.layout = null;
    entry.state = null;
  }

  private Entry entry(int handle) {
    if (handle >= entries.length) {
      entries = Arrays.copyOf(entries, Integer.highestOneBit(handle) * 2);
    }
    Entry entry = entries[handle];
    if (entry == null) {
      entry = new Entry();
      entries[handle] = entry;
    }
    return entry;
  }
}
