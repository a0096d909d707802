package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Puts device memory at the addresses that the client chose. For the executing thread. */
final class DeviceMemory implements Dispatcher.MemoryCalls {
  private static final long GRANULE_BYTES = 2 << 20;
  private static final long RETRY_NS = 1_000_000;
  private static final int PROPERTIES_BYTES = 32;
  private static final int ACCESS_BYTES = 12;
  private static final int ALLOCATION_PINNED = 1;
  private static final int HANDLE_FILE_DESCRIPTOR = 1;
  private static final int LOCATION_DEVICE = 1;
  private static final int ACCESS_READ_WRITE = 3;

  /** Memory behind the program's allocations, or that it mapped itself. */
  private record Mapping(long address, long size, boolean backed, boolean writable)
      implements Ranges.Range {}

  private final Driver driver;
  private final Handles handles;
  private final AddressRange range;
  private final Ranges<Mapping> mappings = new Ranges<>();
  private final long exportable;
  private final long readWrite;
  private final long scratch;
  private final Reply reply;
  private volatile long lentBytes;

  DeviceMemory(Arena arena, Driver driver, Handles handles, Reply reply, AddressRange range) {
    this.reply = reply;
    scratch = Native.allocate(arena, Long.BYTES);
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
    check(create(size, exportable, 0));
    long physical = Native.getLong(handles.created());
    try {
      map(new Mapping(address, size, true, true), 0, physical, 0);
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
    return create(size, properties, flags);
  }

  @Override
  public int cuMemMap(long address, long size, long offset, int handle, long flags) {
    map(new Mapping(address, size, false, false), offset, handles.real(handle), flags);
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
    check(driver.cuMemSetAccess(address, size, descriptions, length / ACCESS_BYTES));
    noteAccess(
        address,
        size,
        length == ACCESS_BYTES && Native.mismatch(descriptions, readWrite, length) < 0);
    return CUDA_SUCCESS;
  }

  /** What a checkpoint has borrowed counts as free, since an allocation would wait for it. */
  @Override
  public int cuMemGetInfo_v2() {
    long lent = lentBytes;
    check(driver.cuMemGetInfo_v2(reply.slot(0), reply.slot(1)));
    Native.putLong(
        reply.slot(0),
        Math.min(Native.getLong(reply.slot(0)) + lent, Native.getLong(reply.slot(1))));
    return CUDA_SUCCESS;
  }

  List<? extends Ranges.Range> all() {
    return mappings.all();
  }

  List<? extends Ranges.Range> backed() {
    return mappings.all().stream().filter(Mapping::backed).toList();
  }

  boolean isAllWritable() {
    return mappings.all().stream().allMatch(Mapping::writable);
  }

  void makeAllWritable() {
    for (Mapping mapping : mappings.all()) {
      if (!mapping.writable) {
        check(yoSetAccess(mapping.address, mapping.size, readWrite, ACCESS_BYTES));
      }
    }
  }

  /** Memory outside the client's range, for one checkpoint at a time; or 0 if there is none. */
  long borrow(long bytes) {
    long size = Math.ceilDiv(bytes, GRANULE_BYTES) * GRANULE_BYTES;
    if (driver.cuMemAddressReserve(scratch, size, 0, 0, 0) != CUDA_SUCCESS) {
      return 0;
    }
    long address = Native.getLong(scratch);
    lentBytes = size;
    int result = driver.cuMemCreate(scratch, size, exportable, 0);
    if (result == CUDA_SUCCESS) {
      result = driver.cuMemMap(address, size, 0, Native.getLong(scratch), 0);
      driver.cuMemRelease(Native.getLong(scratch));
    }
    if (result != CUDA_SUCCESS || driver.cuMemSetAccess(address, size, readWrite, 1) != 0) {
      returnLoan(address);
      return 0;
    }
    return address;
  }

  /** From any thread. */
  void returnLoan(long address) {
    driver.cuMemUnmap(address, lentBytes);
    driver.cuMemAddressFree(address, lentBytes);
    lentBytes = 0;
  }

  /** A checkpoint must never be the reason why the program runs out of memory. */
  private int create(long size, long properties, long flags) {
    boolean lent = lentBytes != 0;
    int result = driver.cuMemCreate(handles.created(), size, properties, flags);
    if (result != Results.CUDA_ERROR_OUT_OF_MEMORY || !lent) {
      return result;
    }
    while (lentBytes != 0) {
      LockSupport.parkNanos(RETRY_NS);
    }
    return driver.cuMemCreate(handles.created(), size, properties, flags);
  }

  private void noteAccess(long address, long size, boolean writable) {
    for (long next = address; next < address + size; ) {
      Mapping mapping = mappings.holding(next, 1);
      if (mapping == null) {
        return;
      }
      mappings.remove(mapping);
      mappings.add(new Mapping(mapping.address, mapping.size, mapping.backed, writable));
      next = mapping.address + mapping.size;
    }
  }

  private void map(Mapping mapping, long offset, long physical, long flags) {
    long address = mapping.address;
    long size = mapping.size;
    require(size > 0 && range.isDevice(address, size) && !mappings.overlaps(address, size));
    check(driver.cuMemMap(address, size, offset, physical, flags));
    mappings.add(mapping);
  }
}
