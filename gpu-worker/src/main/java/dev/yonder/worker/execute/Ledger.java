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

    /** A captured launch, or a copy of a graph, is made again under the settings that it had. */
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
    Map<Object, Entry> settings = Map.of();
    @Nullable Image image;

    /** An entry holds the settings as they are, so the next change is made to a copy. */
    private boolean settingsHeld = true;

    void set(Object key, Entry entry) {
      if (settingsHeld) {
        settings = new HashMap<>(settings);
        settingsHeld = false;
      }
      settings.put(key, entry);
    }

    Collection<Entry> holdSettings() {
      settingsHeld = true;
      return settings.values();
    }
  }

  private record Property(int call, int subject, int which) {}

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

  Ledger(
      Arena arena,
      Driver driver,
      Handles handles,
      Reply reply,
      Code code,
      Machine.Journaling journaling) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.code = code;
    enabled = journaling.enabled();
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
      add(life(handle), frame, null);
      return;
    }
    Life life = new Life();
    life.image = code.imageOf(handle);
    add(life, frame, life.image);
    live.put(handle, life);
    handles.whenForgotten(handle, () -> live.remove(handle));
  }

  /** Before the handle is forgotten. */
  void ended(CallFrame frame, int handle) {
    if (handle != 0) {
      add(life(handle), frame, null);
    }
  }

  /** The frame stays with the object that it names first. */
  void kept(CallFrame frame) {
    add(life(handles.used(0)), frame, null);
  }

  /** The same, with the input that the linker has just taken. */
  void keptWithImage(CallFrame frame) {
    add(life(handles.used(0)), frame, code.lastInput());
  }

  /** The same, but only if it gave out handles. */
  void keptIfBinding(CallFrame frame) {
    if (handles.boundAny()) {
      kept(frame);
    }
  }

  void setting(CallFrame frame, int subject, int valueSlot) {
    Life life = life(subject);
    Entry entry = entry(life, frame, null);
    ByteBuffer key = ByteBuffer.wrap(entry.frame.clone());
    key.putShort(6, (short) 0).putLong(8, 0);
    key.putLong(CallFrame.HEADER_BYTES + valueSlot * Long.BYTES, 0);
    life.set(key, entry);
  }

  /** The frame replaces the last with the same call, subject and attribute or second handle. */
  void last(CallFrame frame, int subject, int which) {
    Life life = life(subject);
    Entry entry = entry(life, frame, null);
    // A frame that names another of its subject's kind copies from it.
    if (handles.usedCount() > 1 && handles.kind(handles.used(1)) == handles.kind(subject)) {
      entry.settings.add(life(handles.used(1)).holdSettings());
    }
    life.set(new Property(frame.call(), subject, which), entry);
  }

  /** An update of every node of the exec that the frame names first. */
  void renewed(CallFrame frame) {
    Life life = life(handles.used(0));
    life.updates.clear();
    life.updates.put(-1L, entry(life, frame, null));
  }

  /** An update of the exec and the node that the frame names first. Only the last is kept. */
  void update(CallFrame frame) {
    Life life = life(handles.used(0));
    life.updates.put((long) handles.used(1), entry(life, frame, null));
  }

  void mapped(CallFrame frame, long address) {
    mappings.put(address, entry(context, frame, null));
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
      add(life, frame, null);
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
      add(graph, frame, null);
    }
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

  private void add(Life life, CallFrame frame, @Nullable Image image) {
    life.entries.add(entry(life, frame, image));
  }

  private Entry entry(Life keeper, CallFrame frame, @Nullable Image image) {
    byte[] bytes =
        MemorySegment.ofAddress(frame.address()).reinterpret(frame.length()).toArray(JAVA_BYTE);
    Entry entry = new Entry(order++, bytes, reply.firstValueGiven(), image);
    boolean inGraph = false;
    for (int index = 0; index < handles.usedCount(); index++) {
      Kind kind = handles.kind(handles.used(index));
      inGraph =
          inGraph
              || kind == Kind.GRAPH
              || kind == Kind.NODE
              || kind == Kind.EXEC
              || kind == Kind.STREAM;
    }
    for (int index = 0; index < handles.usedCount(); index++) {
      Life needed = life(handles.used(index));
      entry.needs.add(needed);
      // A graph that was moved into another was made under a life of its own.
      Life earlier = live.getOrDefault(handles.used(index), needed);
      if (!earlier.equals(needed)) {
        entry.needs.add(earlier);
      }
      if (inGraph && needed.image != null) {
        needed.image.outliveItsModule();
      }
      if (inGraph && !needed.equals(keeper) && handles.kind(handles.used(index)) != Kind.NODE) {
        entry.settings.add(needed.holdSettings());
      }
    }
    return entry;
  }
}
