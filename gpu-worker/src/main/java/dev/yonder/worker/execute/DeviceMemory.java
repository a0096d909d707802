package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import java.lang.foreign.Arena;

/** Puts device memory at the addresses that the client chose. For the executing thread. */
final class DeviceMemory implements Dispatcher.MemoryCalls {
  private static final int PROPERTIES_BYTES = 32;
  private static final int ACCESS_BYTES = 12;
  private static final int ALLOCATION_PINNED = 1;
  private static final int HANDLE_FILE_DESCRIPTOR = 1;
  private static final int LOCATION_DEVICE = 1;
  private static final int ACCESS_READ_WRITE = 3;

  private record Mapping(long address, long size) implements Ranges.Range {}

  private final Driver driver;
  private final Handles handles;
  private final AddressRange range;
  private final Ranges<Mapping> mappings = new Ranges<>();
  private final long exportable;
  private final long readWrite;

  DeviceMemory(Arena arena, Driver driver, Handles handles, AddressRange range) {
    this.driver = driver;
    this.handles = handles;
    this.range = range;
    exportable = Native.allocate(arena, PROPERTIES_BYTES); // CUmemAllocationProp
    Native.putInt(exportable, ALLOCATION_PINNED);
    Native.putInt(exportable + 4, HANDLE_FILE_DESCRIPTOR);
    Native.putInt(exportable + 8, LOCATION_DEVICE);
    Native.putInt(exportable + 12, Gpu.DEVICE);
    readWrite = Native.allocate(arena, ACCESS_BYTES); // CUmemAccessDesc
    Native.putInt(readWrite, LOCATION_DEVICE);
    Native.putInt(readWrite + 4, Gpu.DEVICE);
    Native.putInt(readWrite + 8, ACCESS_READ_WRITE);
  }

  /** Whether mappings cover the range without a gap. */
  boolean isMapped(long address, long size) {
    if (!range.isDevice(address, size)) {
      return false;
    }
    for (long next = address; next < address + size; ) {
      Mapping mapping = mappings.holding(next, 1);
      if (mapping == null) {
        return false;
      }
      next = mapping.address + mapping.size;
    }
    return true;
  }

  @Override
  public int yoBack(long address, long size) {
    check(driver.cuMemCreate(handles.created(), size, exportable, 0));
    long physical = Native.getLong(handles.created());
    try {
      map(address, size, 0, physical, 0);
    } finally {
      // The mapping keeps the memory alive.
      driver.cuMemRelease(physical);
    }
    int result = driver.cuMemSetAccess(address, size, readWrite, 1);
    if (result != CUDA_SUCCESS) {
      yoUnback(address);
    }
    return result;
  }

  @Override
  public int yoUnback(long address) {
    Mapping mapping = mappings.holding(address, 1);
    return cuMemUnmap(address, mapping == null ? 0 : mapping.size);
  }

  @Override
  public int cuMemCreate(int handle, long size, long properties, int length, long flags) {
    require(Native.getLong(properties + 16) == 0); // win32HandleMetaData, a pointer
    return driver.cuMemCreate(handles.created(), size, properties, flags);
  }

  @Override
  public int cuMemMap(long address, long size, long offset, int handle, long flags) {
    map(address, size, offset, handles.real(handle), flags);
    return CUDA_SUCCESS;
  }

  @Override
  public int cuMemUnmap(long address, long size) {
    require(size > 0 && range.isDevice(address, size));
    check(driver.cuMemUnmap(address, size));
    for (Mapping mapping = mappings.firstOverlapping(address, size);
        mapping != null;
        mapping = mappings.firstOverlapping(address, size)) {
      mappings.remove(mapping);
    }
    return CUDA_SUCCESS;
  }

  @Override
  public int yoSetAccess(long address, long size, long descriptions, int length) {
    require(length % ACCESS_BYTES == 0);
    return driver.cuMemSetAccess(address, size, descriptions, length / ACCESS_BYTES);
  }

  private void map(long address, long size, long offset, long physical, long flags) {
    require(size > 0 && range.isDevice(address, size) && !mappings.overlaps(address, size));
    check(driver.cuMemMap(address, size, offset, physical, flags));
    mappings.add(new Mapping(address, size));
  }
}
