package dev.yonder.worker.execute;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the frames that would make every live object again. The call table says what each frame is
 * kept with. A frame also holds on to the objects that it names, so an object that is gone stays,
 * with the frame that destroyed it, for as long as a live one was made from it: a graph exec keeps
 * its graph, and that its streams and events. For the executing thread.
 */
final class Ledger {
  private static final int CAPTURE_ACTIVE = 1;

  /** A kept frame. The value is what the client was told, for a module's global. */
  static final class Entry {
    final long order;
    final byte[] frame;
    final long value;
    final @Nullable Image image;
    private final List<Life> needs = new ArrayList<>();

    /** A captured launch is made again under the settings that it had. */
    private final List<Collection<Entry>> settings = new ArrayList<>();

    private Entry(long order, byte[] frame, long value, @Nullable Image image) {
      this.order = order;
      this.frame = frame;
      this.value = value;
      this.image = image;
    }
  }

  /** One object from its making to its end, with all that it owns. */
  private static final class Life {
    final List<Entry> entries = new ArrayList<>();
    final Map<Long, Entry> updates = new HashMap<>();
    Map<ByteBuffer, Entry> settings = Map.of();
    @Nullable Image image;
  }

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final Code code;
  private final boolean enabled;
  private final long out;
  private final Life context = new Life();
  private final Map<Integer, Life> live = new HashMap<>(Map.of(0, context));
  private final NavigableMap<Long, Entry> mappings = new TreeMap<>();
  private final Map<Long, Life> openCaptures = new HashMap<>();
  private long order;

  Ledger(Arena arena, Driver driver, Handles handles, Reply reply, Code code, boolean enabled) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.code = code;
    this.enabled = enabled;
    out = Native.allocate(arena, 2 * Long.BYTES);
  }

  boolean isEnabled() {
    return enabled;
  }

  boolean isCapturing() {
    return !openCaptures.isEmpty();
  }

  void created(CallFrame frame, int handle) {
    if (handles.root(handle) != handle) {
      life(handle).entries.add(entry(frame, null));
      return;
    }
    Life life = new Life();
    life.image = code.imageOf(handle);
    life.entries.add(entry(frame, life.image));
    live.put(handle, life);
    handles.whenForgotten(handle, () -> live.remove(handle));
  }

  /** Before the handle is forgotten. */
  void ended(CallFrame frame, int handle) {
    if (handle != 0 && handles.root(handle) == handle) {
      life(handle).entries.add(entry(frame, null));
    }
  }

  /** The frame stays with the object that it names first. */
  void kept(CallFrame frame) {
    life(handles.used(0)).entries.add(entry(frame, null));
  }

  /** The same, but only if it gave out handles. */
  void keptIfBinding(CallFrame frame) {
    if (handles.boundAny()) {
      kept(frame);
    }
  }

  void setting(CallFrame frame, int subject, int valueSlot) {
    Entry entry = entry(frame, null);

    ByteBuffer key = ByteBuffer.wrap(entry.frame.clone());
    key.putShort(6, (short) 0).putLong(8, 0);
    key.putLong(CallFrame.HEADER_BYTES + valueSlot * Long.BYTES, 0);
    Life life = life(subject);
    life.settings = new HashMap<>(life.settings);
    life.settings.put(key, entry);
  }

  /** An update of the exec and the node that the frame names first. Only the last is kept. */
  void update(CallFrame frame) {
    life(handles.used(0)).updates.put((long) handles.used(1), entry(frame, null));
  }

  void mapped(CallFrame frame, long address) {
    mappings.put(address, entry(frame, null));
  }

  void unmapped(long address, long size) {
    mappings.subMap(address, address + size).clear();
  }

  void captureBegan(int graph) {
    openCaptures.put(handles.real(graph), life(graph));
  }

  /** Before the driver is called, since a capture that fails may take its graph with it. */
  void captureEnding(CallFrame frame, int graph) {
    Life life = openCaptures.remove(handles.real(graph));
    if (life != null) {
      life.entries.add(entry(frame, null));
    }
  }

  /** Work is kept only if it went into a graph. */
  void submitted(CallFrame frame, int stream) {
    if (openCaptures.isEmpty()
        || stream == 0
        || driver.cuStreamGetCaptureInfo_v3(handles.real(stream), out, 0, out + 8, 0, 0, 0) != 0
        || Native.getInt(out) != CAPTURE_ACTIVE) {
      return;
    }
    Life graph = openCaptures.get(Native.getLong(out + 8));
    if (graph != null) {
      graph.entries.add(entry(frame, null));
    }
  }

  /** Whether some physical memory is mapped nowhere, and so cannot be read. */
  boolean hasUnmappedMemory() {
    Set<Life> mapped = new HashSet<>();
    mappings.values().forEach(entry -> mapped.addAll(entry.needs));
    return live.entrySet().stream()
        .anyMatch(
            each ->
                handles.kind(each.getKey()) == Kind.PHYSICAL && !mapped.contains(each.getValue()));
  }

  /** The frames that make all that is live, in their first order. */
  List<Entry> script() {
    NavigableMap<Long, Entry> script = new TreeMap<>();
    Set<Life> seen = new HashSet<>();
    Deque<Life> lives = new ArrayDeque<>(live.values());
    Deque<Entry> entries = new ArrayDeque<>(mappings.values());
    while (!lives.isEmpty() || !entries.isEmpty()) {
      if (!entries.isEmpty()) {
        Entry entry = entries.remove();
        if (script.put(entry.order, entry) == null) {
          lives.addAll(entry.needs);
          entry.settings.forEach(entries::addAll);
        }
      } else if (seen.add(lives.peek())) {
        Life life = lives.remove();
        entries.addAll(life.entries);
        entries.addAll(life.updates.values());
        entries.addAll(life.settings.values());
      } else {
        lives.remove();
      }
    }
    return List.copyOf(script.values());
  }

  private Life life(int handle) {
    return live.getOrDefault(handles.root(handle), context);
  }

  private Entry entry(CallFrame frame, @Nullable Image image) {
    byte[] bytes =
        MemorySegment.ofAddress(frame.address()).reinterpret(frame.length()).toArray(JAVA_BYTE);
    Entry entry = new Entry(order++, bytes, reply.firstValueGiven(), image);
    boolean inGraph = false;
    for (int index = 0; index < handles.usedCount(); index++) {
      Kind kind = handles.kind(handles.used(index));
      inGraph = inGraph || kind == Kind.GRAPH || kind == Kind.EXEC || kind == Kind.STREAM;
    }
    for (int index = 0; index < handles.usedCount(); index++) {
      Life needed = life(handles.used(index));
      entry.needs.add(needed);
      if (inGraph && needed.image != null) {
        needed.image.outliveItsModule();
        entry.settings.add(needed.settings.values());
      }
    }
    return entry;
  }
}
