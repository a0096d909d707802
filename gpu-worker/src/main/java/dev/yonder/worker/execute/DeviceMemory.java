package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.checkpoint.Step;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.Libc;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableSet;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntSupplier;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Puts device memory at the addresses that the client chose. For the executing thread. */
final class DeviceMemory implements Dispatcher.MemoryCalls {
  static final long GRANULE_BYTES = 2 << 20;
  private static final long RETRY_NS = 1_000_000;
  private static final int PROPERTIES_BYTES = 32;
  private static final int ACCESS_BYTES = 12;
  private static final int ALLOCATION_PINNED = 1;
  private static final int HANDLE_FILE_DESCRIPTOR = 1;
  private static final int LOCATION_DEVICE = 1;
  private static final int LOCATION_HOST_NUMA = 3;
  private static final int USAGE_TILE_POOL = 1;
  private static final int USAGE_DECOMPRESS = 2;
  private static final int DECOMPRESS_ALGORITHMS = 136;
  private static final int ACCESS_NONE = 0;
  private static final int ACCESS_READ_WRITE = 3;

  /** Physical memory on the host cannot be reclaimed, like the mirrors, which may take half. */
  private static final long HOST_LIMIT_BYTES = Libc.physicalMemoryBytes() / 4;

  /**
   * Memory behind the program's allocations, or that it mapped itself.
   *
   * @param physical what the program mapped, and else null
   */
  private record Mapping(long address, long size, @Nullable Physical physical, int access)
      implements Ranges.Range {
    boolean backed() {
      return physical == null;
    }
  }

  /** One cuMemCreate. A handle's number, and the driver's, may be used again after a release. */
  private static final class Physical {
    final long size;
    final boolean onHost;
    final boolean isTilePool;

    Physical(long size, boolean onHost, boolean isTilePool) {
      this.size = size;
      this.onHost = onHost;
      this.isTilePool = isTilePool;
    }
  }

  private final Driver driver;
  private final Handles handles;
  private final AddressRange range;
  private final Ranges<Mapping> mappings = new Ranges<>();
  private final Map<Integer, Physical> physicals = new HashMap<>();

  /** The mappings that this process reads and writes itself, which must therefore stay. */
  private final NavigableSet<Long> openToHost = new TreeSet<>();

  private final long exportable;
  private final long readWrite;
  private final long scratch;
  private final Reply reply;
  private volatile long lentBytes;
  private @Nullable StandIns standIns;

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
    // As with cuMemAlloc, any memory can serve the decompression engine, where there is one.
    if (driver.cuDeviceGetAttribute(scratch, DECOMPRESS_ALGORITHMS, Gpu.DEVICE) == CUDA_SUCCESS
        && Native.getInt(scratch) != 0) {
      Native.putInt(exportable + 24, USAGE_DECOMPRESS << 16);
    }
    readWrite = Native.allocate(arena, ACCESS_BYTES); // CUmemAccessDesc
    Native.putInt(readWrite, LOCATION_DEVICE);
    Native.putInt(readWrite + 4, Gpu.DEVICE);
    Native.putInt(readWrite + 8, ACCESS_READ_WRITE);
  }

  AddressRange range() {
    return range;
  }

  /** Null except during a restore. */
  @Nullable StandIns standIns() {
    return standIns;
  }

  void useStandIns(@Nullable StandIns given) {
    standIns = given;
  }

  Handles handles() {
    return handles;
  }

  /** The mappings that {@link #yoBack} made under a range. It fails if there is a gap. */
  List<Ranges.Range> backing(long address, long size) {
    require(size > 0 && isMapped(address, size));
    List<Ranges.Range> found = new ArrayList<>();
    for (long next = address; next < address + size; ) {
      Mapping mapping = mappings.holding(next, 1);
      if (mapping == null || !mapping.backed()) {
        throw new CudaException(CUDA_ERROR_INVALID_VALUE);
      }
      found.add(mapping);
      next = mapping.address + mapping.size;
    }
    return found;
  }

  /** Maps all of some physical memory for reading and writing, and releases its handle. */
  void adopt(long address, long size, long physical) {
    try {
      map(new Mapping(address, size, null, ACCESS_READ_WRITE), 0, physical, 0);
    } finally {
      // The mapping keeps the memory alive.
      driver.cuMemRelease(physical);
    }
    int result = driver.cuMemSetAccess(address, size, readWrite, 1);
    if (result != CUDA_SUCCESS) {
      yoUnback(address);
      throw new CudaException(result);
    }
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
    adopt(address, size, Native.getLong(handles.created()));
    return CUDA_SUCCESS;
  }

  @Override
  public int yoUnback(long address) {
    Mapping mapping = mappings.holding(address, 1);
    return cuMemUnmap(address, mapping == null ? 0 : mapping.size);
  }

  @Override
  public int cuMemCreate(int handle, long size, long properties, int length, long flags) {
    require(Native.getLong(properties + 16) == 0); // win32HandleMetaData, a pointer
    boolean onHost = Native.getInt(properties + 8) != LOCATION_DEVICE;
    if (onHost && size > HOST_LIMIT_BYTES - bytesOnHost()) {
      return Results.CUDA_ERROR_OUT_OF_MEMORY;
    }
    check(create(size, properties, flags));
    boolean isTilePool = (Native.getInt(properties + 24) >>> 16 & USAGE_TILE_POOL) != 0;
    physicals.put(handle, new Physical(size, onHost, isTilePool));
    handles.whenForgotten(handle, () -> physicals.remove(handle));
    return CUDA_SUCCESS;
  }

  @Override
  public int cuMemMap(long address, long size, long offset, int handle, long flags) {
    Physical physical = physicals.computeIfAbsent(handle, _ -> new Physical(size, false, false));
    map(new Mapping(address, size, physical, ACCESS_NONE), offset, handles.real(handle), flags);
    return CUDA_SUCCESS;
  }

  @Override
  public int cuMemUnmap(long address, long size) {
    require(size > 0 && range.isDevice(address, size));
    require(openToHost.subSet(address, address + size).isEmpty());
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
    require(length > 0 && length % ACCESS_BYTES == 0);
    for (int offset = 0; offset < length; offset += ACCESS_BYTES) {
      require(Native.getInt(descriptions + offset) == LOCATION_DEVICE);
    }
    check(driver.cuMemSetAccess(address, size, descriptions, length / ACCESS_BYTES));
    // There is one device, so the last description holds.
    noteAccess(address, size, Native.getInt(descriptions + length - Integer.BYTES));
    return CUDA_SUCCESS;
  }

  /** Lets this process read and write one whole mapping of physical memory on the host. */
  void openToHost(long address, long size) {
    Mapping mapping = mappings.holding(address, size);
    require(
        mapping != null
            && mapping.size == size
            && mapping.physical != null
            && mapping.physical.onHost);
    require(!openToHost.contains(address));
    try (Arena arena = Arena.ofConfined()) {
      long description = Native.allocate(arena, ACCESS_BYTES);
      Native.putInt(description, LOCATION_HOST_NUMA);
      Native.putInt(description + 8, ACCESS_READ_WRITE);
      check(driver.cuMemSetAccess(address, size, description, 1));
    }
    openToHost.add(address);
  }

  void closeToHost(long address) {
    openToHost.remove(address);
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

  List<? extends Ranges.Range> readable() {
    return mappings.all().stream().filter(mapping -> mapping.access != ACCESS_NONE).toList();
  }

  List<? extends Ranges.Range> unreadable() {
    return mappings.all().stream().filter(mapping -> mapping.access == ACCESS_NONE).toList();
  }

  List<Step.Access> restrictions() {
    return mappings.all().stream()
        .filter(mapping -> mapping.access != ACCESS_READ_WRITE)
        .map(mapping -> new Step.Access(mapping.address, mapping.size, mapping.access))
        .toList();
  }

  /** The size of each handle's physical memory, if no mapping has all of it. */
  Map<Integer, Long> unmapped() {
    Set<Physical> mapped = new HashSet<>();
    for (Mapping mapping : mappings.all()) {
      if (mapping.physical != null && mapping.physical.size == mapping.size) {
        mapped.add(mapping.physical);
      }
    }
    Map<Integer, Long> sizes = new HashMap<>();
    for (int handle : handles.all(Kind.PHYSICAL)) {
      Physical physical = physicals.get(handle);
      if (physical != null && !mapped.contains(physical)) {
        sizes.put(handle, physical.size);
      }
    }
    return sizes;
  }

  /** Gives physical memory an address outside the client's range, while the action takes. */
  void whileMapped(int handle, long size, LongConsumer action) {
    Physical physical = physicals.get(handle);
    long real = handles.real(handle);
    if (physical == null || !physical.isTilePool) {
      mapAside(real, size, action);
      return;
    }
    check(create(size, exportable, 0));
    long copy = Native.getLong(handles.created());
    try (Arena arena = Arena.ofConfined();
        TileWindow window = new TileWindow(arena, driver, real)) {
      mapAside(
          copy,
          size,
          address -> {
            window.read(address, size);
            action.accept(address);
            window.write(address, size);
          });
    } finally {
      driver.cuMemRelease(copy);
    }
  }

  private void mapAside(long physical, long size, LongConsumer action) {
    check(driver.cuMemAddressReserve(scratch, size, 0, 0, 0));
    long address = Native.getLong(scratch);
    try {
      check(driver.cuMemMap(address, size, 0, physical, 0));
      try {
        check(driver.cuMemSetAccess(address, size, readWrite, 1));
        action.accept(address);
      } finally {
        driver.cuMemUnmap(address, size);
      }
    } finally {
      driver.cuMemAddressFree(address, size);
    }
  }

  /** Opens an unreadable mapping for as long as the action takes. No work may be running. */
  void whileReadable(Ranges.Range mapping, Runnable action) {
    setAccess(mapping.address(), mapping.size(), ACCESS_READ_WRITE);
    try {
      action.run();
    } finally {
      setAccess(mapping.address(), mapping.size(), ACCESS_NONE);
    }
  }

  void setAccess(long address, long size, int flags) {
    try (Arena arena = Arena.ofConfined()) {
      long description = Native.allocate(arena, ACCESS_BYTES);
      Native.copy(readWrite, description, ACCESS_BYTES);
      Native.putInt(description + 8, flags);
      check(yoSetAccess(address, size, description, ACCESS_BYTES));
    }
  }

  List<? extends Ranges.Range> backed() {
    return mappings.all().stream().filter(Mapping::backed).toList();
  }

  void makeAllWritable() {
    restrictions().forEach(each -> setAccess(each.address(), each.size(), ACCESS_READ_WRITE));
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
  int withRoom(IntSupplier allocate) {
    boolean lent = lentBytes != 0;
    int result = allocate.getAsInt();
    if (result != Results.CUDA_ERROR_OUT_OF_MEMORY || !lent) {
      return result;
    }
    while (lentBytes != 0) {
      LockSupport.parkNanos(RETRY_NS);
    }
    return allocate.getAsInt();
  }

  private long bytesOnHost() {
    Set<Physical> live = new HashSet<>(physicals.values());
    for (Mapping mapping : mappings.all()) {
      if (mapping.physical != null) {
        live.add(mapping.physical);
      }
    }
    return live.stream().filter(each -> each.onHost).mapToLong(each -> each.size).sum();
  }

  private int create(long size, long properties, long flags) {
    return withRoom(() -> driver.cuMemCreate(handles.created(), size, properties, flags));
  }

  private void noteAccess(long address, long size, int access) {
    for (long next = address; next < address + size; ) {
      Mapping mapping = mappings.holding(next, 1);
      if (mapping == null) {
        return;
      }
      mappings.remove(mapping);
      mappings.add(new Mapping(mapping.address, mapping.size, mapping.physical, access));
      next = mapping.address + mapping.size;
    }
  }

  private void map(Mapping mapping, long offset, long physical, long flags) {
    long address = mapping.address;
    long size = mapping.size;
    if (standIns != null) {
      standIns.vacate(address, size);
    }
    require(size > 0 && range.isDevice(address, size) && !mappings.overlaps(address, size));
    check(driver.cuMemMap(address, size, offset, physical, flags));
    mappings.add(mapping);
  }
}
