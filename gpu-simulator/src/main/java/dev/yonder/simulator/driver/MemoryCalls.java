package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.CONTEXT;
import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.SimulatedDevice;
import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.memory.Region;
import dev.yonder.simulator.memory.VirtualMemory;
import dev.yonder.simulator.memory.VirtualMemory.Allocation;
import dev.yonder.simulator.memory.VirtualMemory.Use;

/**
 * Virtual memory and registered host memory. Nothing here waits for pending work, so memory that is
 * taken away too early shows as an illegal address.
 *
 * <pre>
 * CUmemLocation         0 type        4 id
 * CUmemAllocationProp   0 type        4 handle types   8 location   26 usage
 * CUmemAccessDesc       0 location    8 flags                        (12 bytes)
 * </pre>
 */
final class MemoryCalls {
  private static final int ALLOCATION_PINNED = 1;
  private static final int LOCATION_DEVICE = 1;
  private static final int LOCATION_HOST = 2;
  private static final int LOCATION_HOST_NUMA = 3;
  private static final int USAGE_TILE_POOL = 1;
  private static final int HANDLE_FILE_DESCRIPTOR = 1;
  private static final int ATTRIBUTE_IS_MANAGED = 8;
  private static final long ACCESS_DESCRIPTOR_BYTES = 12;
  private static final int REGISTER_FLAGS = 0xF;
  private static final int REGISTER_READ_ONLY = 0x8;

  private final Context context;
  private final VirtualMemory memory;

  MemoryCalls(Context context) {
    this.context = context;
    this.memory = context.virtualMemory;
  }

  @DriverCall(CONTEXT)
  void cuMemGetInfo_v2(long freeOut, long totalOut) {
    Host.setLongIfWanted(freeOut, context.capacity.freeBytes());
    Host.setLongIfWanted(totalOut, SimulatedDevice.MEMORY_BYTES);
  }

  @DriverCall
  void cuMemGetAllocationGranularity(long bytesOut, long properties, int option) {
    requireProperties(properties);
    requireValid(option == 0 || option == 1);
    Host.setLong(bytesOut, VirtualMemory.GRANULE_BYTES);
  }

  @DriverCall
  void cuMemAddressReserve(long addressOut, long size, long alignment, long wanted, long flags) {
    requireValid(addressOut != 0 && flags == 0);
    Host.setLong(addressOut, memory.reserve(size, alignment, wanted));
  }

  @DriverCall
  void cuMemAddressFree(long address, long size) {
    memory.unreserve(address, size);
  }

  @DriverCall
  void cuMemCreate(long handleOut, long size, long properties, long flags) {
    requireValid(handleOut != 0 && flags == 0);
    requireProperties(properties);
    boolean isTilePool = (Host.getInt(properties + 24) >>> 16 & USAGE_TILE_POOL) != 0;
    Use use = isHost(properties + 8) ? Use.HOST : isTilePool ? Use.TILE_POOL : Use.DEVICE;
    Host.setLong(
        handleOut, context.handles.add(memory.create(size, Host.getInt(properties + 4) != 0, use)));
  }

  @DriverCall
  void cuMemRelease(long handle) {
    memory.release(context.handles.remove(handle, Allocation.class));
  }

  @DriverCall
  void cuMemRetainAllocationHandle(long handleOut, long address) {
    requireValid(handleOut != 0);
    Host.setLong(handleOut, context.handles.add(memory.retain(address)));
  }

  @DriverCall
  void cuMemGetAllocationPropertiesFromHandle(long out, long handle) {
    boolean exportable = context.handles.get(handle, Allocation.class).isExportable();
    Host.at(out, 32).fill((byte) 0);
    Host.setInt(out, ALLOCATION_PINNED);
    Host.setInt(out + 4, exportable ? HANDLE_FILE_DESCRIPTOR : 0);
    Host.setInt(out + 8, LOCATION_DEVICE);
  }

  @DriverCall
  void cuMemExportToShareableHandle(long descriptorOut, long handle, int type, long flags) {
    requireValid(descriptorOut != 0 && type == HANDLE_FILE_DESCRIPTOR && flags == 0);
    Host.setInt(descriptorOut, context.handles.get(handle, Allocation.class).export());
  }

  @DriverCall
  void cuMemImportFromShareableHandle(long handleOut, long descriptor, int type) {
    requireValid(handleOut != 0 && type == HANDLE_FILE_DESCRIPTOR);
    Host.setLong(handleOut, context.handles.add(memory.imported((int) descriptor)));
  }

  @DriverCall
  void cuPointerGetAttribute(long out, int attribute, long address) {
    if (attribute != ATTRIBUTE_IS_MANAGED) {
      throw DriverException.unsupported("pointer attribute " + attribute);
    }
    requireValid(context.device.space().find(address) != null);
    Host.setInt(out, context.moduleMemory.isManaged(address) ? 1 : 0);
  }

  @DriverCall
  void cuLibraryGetManaged(long addressOut, long bytesOut, long library, long name) {
    requireValid(addressOut != 0);
    new ModuleCalls(context).cuLibraryGetGlobal(addressOut, bytesOut, library, name);
    DriverException.require(
        context.moduleMemory.isManaged(Host.getLong(addressOut)), Result.NOT_FOUND);
  }

  @DriverCall
  void cuMemMap(long address, long size, long offset, long handle, long flags) {
    requireValid(flags == 0);
    DriverException.require(offset == 0, Result.NOT_SUPPORTED);
    memory.map(address, size, context.handles.get(handle, Allocation.class));
  }

  @DriverCall
  void cuMemUnmap(long address, long size) {
    memory.unmap(address, size);
  }

  @DriverCall
  void cuMemSetAccess(long address, long size, long descriptors, long count) {
    requireValid(count > 0);
    for (long i = 0; i < count; i++) {
      long descriptor = descriptors + i * ACCESS_DESCRIPTOR_BYTES;
      requireLocation(descriptor);
      Region.Access access =
          switch (Host.getInt(descriptor + 8)) {
            case 0 -> Region.Access.NONE;
            case 1 -> Region.Access.READ;
            case 3 -> Region.Access.READ_WRITE;
            default -> throw new DriverException(Result.INVALID_VALUE);
          };
      if (!isHost(descriptor)) {
        memory.setAccess(address, size, access);
      } else if (access == Region.Access.READ_WRITE) {
        memory.openToHost(address, size);
      } else {
        throw DriverException.unsupported("limiting the host's access");
      }
    }
  }

  @DriverCall(CONTEXT)
  void cuMemHostRegister_v2(long pointer, long size, int flags) {
    requireValid((flags & ~REGISTER_FLAGS) == 0);
    context.registrations.register(
        pointer,
        size,
        (flags & REGISTER_READ_ONLY) == 0 ? Region.Access.READ_WRITE : Region.Access.READ);
  }

  @DriverCall(CONTEXT)
  void cuMemHostUnregister(long pointer) {
    context.registrations.unregister(pointer);
  }

  private static void requireProperties(long properties) {
    requireValid(Host.getInt(properties) == ALLOCATION_PINNED);
    requireLocation(properties + 8);
  }

  private static boolean isHost(long location) {
    return Host.getInt(location) == LOCATION_HOST || Host.getInt(location) == LOCATION_HOST_NUMA;
  }

  private static void requireLocation(long location) {
    if (!isHost(location)) {
      requireValid(Host.getInt(location) == LOCATION_DEVICE);
      Context.requireDevice(Host.getInt(location + 4));
    }
  }
}
