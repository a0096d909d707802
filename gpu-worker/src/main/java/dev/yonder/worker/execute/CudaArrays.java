package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;

/**
 * Makes arrays, and reads and writes them for checkpoints. For the executing thread.
 *
 * <pre>
 * CUDA_ARRAY3D_DESCRIPTOR   0 width   8 height   16 depth   24 format   28 channels   32 flags
 * </pre>
 */
final class CudaArrays implements Dispatcher.CudaArraysCalls {
  /** One block of an array's bytes: a level of a mipmap, a plane of a video format, or all. */
  record Part(int handle, int index, long real, long rowBytes, long rows, long slices) {
    long size() {
      return rowBytes * rows * slices;
    }
  }

  static final int DESCRIPTION_BYTES = 40;
  private static final int MAPPED_LATER = 0x40 | 0x80;

  private final Driver driver;
  private final Handles handles;
  private final DeviceMemory memory;
  private final long out;
  private final long box;

  CudaArrays(Arena arena, Driver driver, Handles handles, DeviceMemory memory) {
    this.driver = driver;
    this.handles = handles;
    this.memory = memory;
    out = Native.allocate(arena, DESCRIPTION_BYTES);
    box = Native.allocate(arena, Box.BYTES);
  }

  @Override
  public int cuArray3DCreate_v2(int array, long description, int length) {
    check(memory.withRoom(() -> driver.cuArray3DCreate_v2(handles.created(), description)));
    return created(array, description);
  }

  @Override
  public int cuMipmappedArrayCreate(int mipmap, long description, int length, int levels) {
    check(
        memory.withRoom(
            () -> driver.cuMipmappedArrayCreate(handles.created(), description, levels)));
    return created(mipmap, description);
  }

  private int created(int handle, long description) {
    handles.setState(handle, (Native.getInt(description + 32) & MAPPED_LATER) != 0);
    return CUDA_SUCCESS;
  }

  List<Part> parts() {
    List<Part> parts = new ArrayList<>();
    for (Kind kind : List.of(Kind.ARRAY, Kind.MIPMAP)) {
      for (int handle : handles.all(kind)) {
        // One that is mapped later has no bytes but those of tile pools.
        if (handles.root(handle) == handle
            && !Boolean.TRUE.equals(handles.state(handle, Boolean.class))) {
          parts.addAll(partsOf(handle));
        }
      }
    }
    return parts;
  }

  List<Part> partsOf(int handle) {
    List<Part> parts = new ArrayList<>();
    long real = handles.real(handle);
    if (handles.kind(handle) == Kind.MIPMAP) {
      for (int level = 0; driver.cuMipmappedArrayGetLevel(out, real, level) == 0; level++) {
        addParts(parts, handle, Native.getLong(out));
      }
    } else {
      addParts(parts, handle, real);
    }
    return parts;
  }

  /** Copies to memory with no gaps, and waits for that. */
  void read(Part part, long target) {
    copy(part, Box.SOURCE, Box.DESTINATION, target);
  }

  void write(Part part, long source) {
    copy(part, Box.DESTINATION, Box.SOURCE, source);
  }

  private void copy(Part part, int arraySide, int packedSide, long address) {
    Box.setExtent(box, part.rowBytes, part.rows, part.slices);
    Box.setArray(box, arraySide, part.real);
    Box.setPacked(box, packedSide, address);
    check(driver.cuMemcpy3DAsync_v2(box, 0));
    check(driver.cuStreamSynchronize(0));
  }

  private void addParts(List<Part> parts, int handle, long real) {
    check(driver.cuArray3DGetDescriptor_v2(out, real));
    int format = Native.getInt(out + 24);
    int elementBytes = ArrayFormats.elementBytes(format, Native.getInt(out + 28));
    if (elementBytes == 0) {
      addPlanes(parts, handle, real);
      return;
    }
    int texels = ArrayFormats.isCompressed(format) ? ArrayFormats.BLOCK_TEXELS : 1;
    parts.add(
        new Part(
            handle,
            parts.size(),
            real,
            Math.ceilDiv(Native.getLong(out), texels) * elementBytes,
            Math.ceilDiv(Math.max(Native.getLong(out + 8), 1), texels),
            Math.max(Native.getLong(out + 16), 1)));
  }

  private void addPlanes(List<Part> parts, int handle, long real) {
    check(driver.cuArrayGetPlane(out, real, 0));
    for (int plane = 0; driver.cuArrayGetPlane(out, real, plane) == CUDA_SUCCESS; plane++) {
      require(Native.getLong(out) != real);
      addParts(parts, handle, Native.getLong(out));
    }
  }
}
