package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.CONTEXT;
import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.memory.ArrayMemory;
import dev.yonder.simulator.memory.ArrayMemory.Shape;
import java.lang.foreign.MemorySegment;

/** Texture and surface references. A binding is checked, and gives the reference its format. */
final class ReferenceCalls {
  private static final int OVERRIDE_FORMAT = 1;
  private static final int SURFACE_LOAD_STORE = 2;
  private static final int ALL_FLAGS = 0x73;
  private static final int LAST_ADDRESS_MODE = 3;
  private static final int ALIGNMENT = 512;
  private static final int PITCH_ALIGNMENT = 32;

  private final Context context;

  ReferenceCalls(Context context) {
    this.context = context;
  }

  @DriverCall
  void cuModuleGetTexRef(long out, long module, long name) {
    Host.setLong(out, find(module, name, false));
  }

  @DriverCall
  void cuModuleGetSurfRef(long out, long module, long name) {
    Host.setLong(out, find(module, name, true));
  }

  @DriverCall(CONTEXT)
  void cuTexRefCreate(long out) {
    Host.setLong(out, context.handles.add(new Reference(false)));
  }

  @DriverCall
  void cuTexRefDestroy(long handle) {
    context.handles.remove(handle, Reference.class);
  }

  @DriverCall
  void cuParamSetTexRef(long function, int unit, long handle) {
    context.handles.get(function, LoadedFunction.class);
    texture(handle);
    requireValid(unit == -1);
  }

  @DriverCall
  void cuTexRefSetArray(long handle, long array, int flags) {
    requireValid(flags == 0 || flags == OVERRIDE_FORMAT);
    Shape shape = context.handles.get(array, ArrayMemory.class).shape();
    cuTexRefSetFormat(handle, shape.format(), shape.channels());
  }

  @DriverCall
  void cuTexRefSetMipmappedArray(long handle, long mipmap, int flags) {
    cuTexRefSetArray(
        handle, context.handles.get(mipmap, ArrayCalls.Mipmap.class).levels().getFirst(), flags);
  }

  @DriverCall
  void cuTexRefSetAddress_v2(long offsetOut, long handle, long address, long bytes) {
    texture(handle);
    requireValid(address == 0 || context.device.space().find(address) != null);
    Host.setLongIfWanted(offsetOut, address % ALIGNMENT);
  }

  @DriverCall
  void cuTexRefSetAddress2D_v3(long handle, long rows, long address, long pitch) {
    requireValid(address % ALIGNMENT == 0 && context.device.space().find(address) != null);
    Shape shape =
        new Shape(
            Host.getLong(rows),
            Host.getLong(rows + 8),
            0,
            Host.getInt(rows + 16),
            Host.getInt(rows + 20),
            0);
    requireValid(pitch % PITCH_ALIGNMENT == 0 && pitch >= shape.rowBytes());
    cuTexRefSetFormat(handle, shape.format(), shape.channels());
  }

  @DriverCall
  void cuSurfRefSetArray(long handle, long array, int flags) {
    requireValid(context.handles.get(handle, Reference.class).isSurface && flags == 0);
    Shape shape = context.handles.get(array, ArrayMemory.class).shape();
    requireValid((shape.flags() & SURFACE_LOAD_STORE) != 0);
  }

  @DriverCall
  void cuTexRefSetAddressMode(long handle, int dimension, int mode) {
    requireValid(dimension >= 0 && dimension < 3 && mode >= 0 && mode <= LAST_ADDRESS_MODE);
    texture(handle).addressModes[dimension] = mode;
  }

  @DriverCall
  void cuTexRefGetAddressMode(long out, long handle, int dimension) {
    requireValid(dimension >= 0 && dimension < 3);
    Host.setInt(out, texture(handle).addressModes[dimension]);
  }

  @DriverCall
  void cuTexRefSetFormat(long handle, int format, int channels) {
    requireValid(new Shape(1, 0, 0, format, channels, 0).elementBytes() > 0);
    texture(handle).format = format;
    texture(handle).channels = channels;
  }

  @DriverCall
  void cuTexRefGetFormat(long formatOut, long channelsOut, long handle) {
    Host.setInt(formatOut, texture(handle).format);
    Host.setInt(channelsOut, texture(handle).channels);
  }

  @DriverCall
  void cuTexRefSetFilterMode(long handle, int mode) {
    texture(handle).filter = validFilter(mode);
  }

  @DriverCall
  void cuTexRefGetFilterMode(long out, long handle) {
    Host.setInt(out, texture(handle).filter);
  }

  @DriverCall
  void cuTexRefSetMipmapFilterMode(long handle, int mode) {
    texture(handle).mipmapFilter = validFilter(mode);
  }

  @DriverCall
  void cuTexRefGetMipmapFilterMode(long out, long handle) {
    Host.setInt(out, texture(handle).mipmapFilter);
  }

  @DriverCall
  void cuTexRefSetMipmapLevelBias(long handle, float bias) {
    texture(handle).levelBias = bias;
  }

  @DriverCall
  void cuTexRefGetMipmapLevelBias(long out, long handle) {
    Host.setFloat(out, texture(handle).levelBias);
  }

  @DriverCall
  void cuTexRefSetMipmapLevelClamp(long handle, float lowest, float highest) {
    texture(handle).lowestLevel = lowest;
    texture(handle).highestLevel = highest;
  }

  @DriverCall
  void cuTexRefGetMipmapLevelClamp(long lowestOut, long highestOut, long handle) {
    Host.setFloat(lowestOut, texture(handle).lowestLevel);
    Host.setFloat(highestOut, texture(handle).highestLevel);
  }

  @DriverCall
  void cuTexRefSetMaxAnisotropy(long handle, int ratio) {
    texture(handle).anisotropy = ratio;
  }

  @DriverCall
  void cuTexRefGetMaxAnisotropy(long out, long handle) {
    Host.setInt(out, texture(handle).anisotropy);
  }

  @DriverCall
  void cuTexRefSetBorderColor(long handle, long color) {
    MemorySegment kept = MemorySegment.ofArray(texture(handle).borderColor);
    kept.copyFrom(Host.at(color, kept.byteSize()));
  }

  @DriverCall
  void cuTexRefGetBorderColor(long out, long handle) {
    MemorySegment kept = MemorySegment.ofArray(texture(handle).borderColor);
    Host.at(out, kept.byteSize()).copyFrom(kept);
  }

  @DriverCall
  void cuTexRefSetFlags(long handle, int flags) {
    requireValid((flags & ~ALL_FLAGS) == 0);
    texture(handle).flags = flags;
  }

  @DriverCall
  void cuTexRefGetFlags(long out, long handle) {
    Host.setInt(out, texture(handle).flags);
  }

  private long find(long module, long name, boolean isSurface) {
    return context
        .handles
        .get(module, LoadedModule.class)
        .reference(Host.getString(name), isSurface);
  }

  private Reference texture(long handle) {
    Reference reference = context.handles.get(handle, Reference.class);
    requireValid(!reference.isSurface);
    return reference;
  }

  private static int validFilter(int mode) {
    requireValid(mode == 0 || mode == 1);
    return mode;
  }
}
