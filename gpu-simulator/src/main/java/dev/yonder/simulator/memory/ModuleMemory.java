package dev.yonder.simulator.memory;

import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Memory for modules' variables. Its addresses depend only on the history of loads, and are never
 * reused. Safe for any thread.
 */
public final class ModuleMemory {
  private final AddressSpace space;
  private final Capacity capacity;
  private final AtomicLong next = new AtomicLong(AddressSpace.MODULES_START);
  private final Map<Long, Backing> backings = new ConcurrentHashMap<>();

  private final NavigableMap<Long, Long> managedEnds = new ConcurrentSkipListMap<>();

  public ModuleMemory(AddressSpace space, Capacity capacity) {
    this.space = space;
    this.capacity = capacity;
  }

  /** Memory that the host shares has the address of its bytes, which differs in each process. */
  public Region allocate(long size, boolean sharedWithHost) {
    Backing backing = sharedWithHost ? capacity.allocateMapped(size) : capacity.allocate(size);
    // The gap after each makes an overrun a fault, not a write to the next module.
    long granules = Math.ceilDiv(size, VirtualMemory.GRANULE_BYTES) + 1;
    long start =
        sharedWithHost
            ? backing.bytes().address()
            : next.getAndAdd(granules * VirtualMemory.GRANULE_BYTES);
    Region region =
        new Region(start, backing.bytes(), Region.Kind.MODULE, Region.Access.READ_WRITE);
    backings.put(start, backing);
    space.put(region);
    return region;
  }

  public void markManaged(long address, long size) {
    managedEnds.put(address, address + size);
  }

  public boolean isManaged(long address) {
    Map.Entry<Long, Long> variable = managedEnds.floorEntry(address);
    return variable != null && address < variable.getValue();
  }

  public void free(Region region) {
    managedEnds.subMap(region.start(), region.end()).clear();
    space.remove(region.start());
    Backing backing = backings.remove(region.start());
    if (backing != null) {
      capacity.free(backing);
    }
  }
}
