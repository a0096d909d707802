package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.CONTEXT;
import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.memory.ArrayMemory;
import dev.yonder.simulator.memory.ArrayMemory.Shape;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import java.util.Optional;

/**
 * Arrays, mipmaps, and texture and surface objects, which no kernel here can use. As on a GPU, an
 * object's value is the lowest free slot of one table.
 */
final class ArrayCalls {
  private static final int RESOURCE_ARRAY = 0;
  private static final int RESOURCE_MIPMAP = 1;
  private static final int SURFACE_LOAD_STORE = 2;

  /** The handles of its levels. */
  record Mipmap(List<Long> levels) {}

  private final Context context;
  private final BitSet slots = new BitSet();

  ArrayCalls(Context context) {
    this.context = context;
  }

  @DriverCall(CONTEXT)
  void cuArray3DCreate_v2(long arrayOut, long description) {
    requireValid(arrayOut != 0);
    Host.setLong(arrayOut, create(shapeAt(description)));
  }

  @DriverCall
  void cuArrayDestroy(long array) {
    context.handles.remove(array, ArrayMemory.class).close();
  }

  @DriverCall
  void cuArray3DGetDescriptor_v2(long out, long array) {
    Shape shape = context.handles.get(array, ArrayMemory.class).shape();
    Host.setLong(out, shape.width());
    Host.setLong(out + 8, shape.height());
    Host.setLong(out + 16, shape.depth());
    Host.setInt(out + 24, shape.format());
    Host.setInt(out + 28, shape.channels());
    Host.setInt(out + 32, shape.flags());
  }

  @DriverCall(CONTEXT)
  void cuMipmappedArrayCreate(long mipmapOut, long description, int count) {
    requireValid(mipmapOut != 0);
    if (shapeAt(description).isMappedLater()) {
      throw DriverException.unsupported("a mipmapped array that is sparse or mapped later");
    }
    List<Long> levels = new ArrayList<>();
    try {
      Optional<Shape> shape = Optional.of(shapeAt(description));
      for (;
          shape.isPresent() && levels.size() < Math.max(count, 1);
          shape = shape.get().halved()) {
        levels.add(create(shape.get()));
      }
    } catch (DriverException e) {
      levels.forEach(this::cuArrayDestroy);
      throw e;
    }
    Host.setLong(mipmapOut, context.handles.add(new Mipmap(levels)));
  }

  @DriverCall
  void cuMipmappedArrayGetLevel(long arrayOut, long mipmap, int level) {
    List<Long> levels = context.handles.get(mipmap, Mipmap.class).levels();
    requireValid(level >= 0 && level < levels.size());
    Host.setLong(arrayOut, levels.get(level));
  }

  @DriverCall
  void cuMipmappedArrayDestroy(long mipmap) {
    context.handles.remove(mipmap, Mipmap.class).levels().forEach(this::cuArrayDestroy);
  }

  @DriverCall(CONTEXT)
  void cuTexObjectCreate(long valueOut, long resource, long sampler, long view) {
    requireValid(valueOut != 0 && sampler != 0);
    long named = Host.getLong(resource + 8);
    switch (Host.getInt(resource)) {
      case RESOURCE_ARRAY -> context.handles.get(named, ArrayMemory.class);
      case RESOURCE_MIPMAP -> context.handles.get(named, Mipmap.class);
      default -> requireValid(view == 0 && context.device.space().find(named) != null);
    }
    Host.setLong(valueOut, takeSlot());
  }

  @DriverCall(CONTEXT)
  void cuSurfObjectCreate(long valueOut, long resource) {
    requireValid(valueOut != 0 && Host.getInt(resource) == RESOURCE_ARRAY);
    Shape shape = context.handles.get(Host.getLong(resource + 8), ArrayMemory.class).shape();
    requireValid((shape.flags() & SURFACE_LOAD_STORE) != 0);
    Host.setLong(valueOut, takeSlot());
  }

  @DriverCall(CONTEXT)
  void cuTexObjectDestroy(long value) {
    requireValid(value > 0 && value < slots.length() && slots.get((int) value));
    slots.clear((int) value);
  }

  @DriverCall(CONTEXT)
  void cuSurfObjectDestroy(long value) {
    cuTexObjectDestroy(value);
  }

  private int takeSlot() {
    int slot = slots.nextClearBit(1);
    slots.set(slot);
    return slot;
  }

  private long create(Shape shape) {
    return context.handles.add(new ArrayMemory(shape, context.capacity));
  }

  private static Shape shapeAt(long at) {
    return new Shape(
        Host.getLong(at),
        Host.getLong(at + 8),
        Host.getLong(at + 16),
        Host.getInt(at + 24),
        Host.getInt(at + 28),
        Host.getInt(at + 32));
  }
}
