package dev.yonder.simulator.memory;

import static dev.yonder.simulator.abi.DriverException.require;
import static dev.yonder.simulator.abi.DriverException.requireValid;
import static java.util.Objects.requireNonNull;

import dev.yonder.simulator.abi.Result;
import java.lang.foreign.MemorySegment;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Set;
import java.util.TreeMap;

/**
 * Reservations, physical allocations and the mappings between them. Addresses are only numbers
 * here: nothing is in the process but the mappings that the host may access. Guarded by the
 * driver's lock.
 */
public final class VirtualMemory {
  public static final long GRANULE_BYTES = 2L << 20;
  private static final long ADDRESS_LIMIT = 1L << 47;

  private final AddressSpace space;
  private final Capacity capacity;
  private final NavigableMap<Long, Long> reservationEnds =
      new TreeMap<>(Map.of(AddressSpace.PRIVATE_START, AddressSpace.PRIVATE_END));
  private final NavigableMap<Long, Mapping> mappings = new TreeMap<>();

  private final Set<Long> openToHost = new HashSet<>();

  /** Where physical memory is, and what it is for. */
  public enum Use {
    DEVICE,
    HOST,
    TILE_POOL
  }

  /** Physical memory, which lives until its handle is released and its last mapping is gone. */
  public static final class Allocation {
    private final Backing backing;
    private int references = 1;

    private final boolean exportable;
    private final Use use;

    private Allocation(Backing backing, boolean exportable, Use use) {
      this.use = use;
      this.backing = backing;
      this.exportable = exportable;
    }

    /** Fails unless it is a tile pool. */
    public MemorySegment tiles() {
      requireValid(use == Use.TILE_POOL);
      return backing.bytes();
    }

    public boolean isExportable() {
      return exportable;
    }

    /** A file descriptor that another simulator can import. */
    public int export() {
      requireValid(exportable);
      return backing.export();
    }
  }

  private record Mapping(long start, long size, Allocation allocation) {
    Region region(Region.Access access) {
      return new Region(
          start, allocation.backing.bytes().asSlice(0, size), Region.Kind.MAPPED, access);
    }
  }

  public VirtualMemory(AddressSpace space, Capacity capacity) {
    this.space = space;
    this.capacity = capacity;
  }

  /** Returns {@code wanted} if that range is free, and otherwise another. */
  public long reserve(long size, long alignment, long wanted) {
    requireValid(size > 0 && isWhole(size) && isWhole(wanted) && Long.bitCount(alignment) <= 1);
    requireValid(alignment >= 0 && alignment < ADDRESS_LIMIT);
    require(size < ADDRESS_LIMIT, Result.OUT_OF_MEMORY);
    long step = Math.max(alignment, GRANULE_BYTES);
    long start = wanted;
    if (wanted <= 0 || wanted % step != 0 || !isFree(wanted, size)) {
      start =
          reservationEnds.values().stream()
              .map(end -> Math.ceilDiv(end, step) * step)
              .filter(next -> next >= AddressSpace.PRIVATE_END && isFree(next, size))
              .findFirst()
              .orElse(0L);
      require(start != 0, Result.OUT_OF_MEMORY);
    }
    reservationEnds.put(start, start + size);
    return start;
  }

  public void unreserve(long start, long size) {
    requireValid(size > 0 && start != AddressSpace.PRIVATE_START);
    requireValid(
        mappings.tailMap(start, true).keySet().stream().allMatch(at -> at - start >= size));
    requireValid(reservationEnds.remove(start, start + size));
  }

  /** Whether an address is the device's, though perhaps not mapped. */
  public boolean isReserved(long address) {
    Map.Entry<Long, Long> reservation = reservationEnds.floorEntry(address);
    return reservation != null && address < reservation.getValue();
  }

  public Allocation create(long size, boolean exportable, Use use) {
    requireValid(size != 0 && isWhole(size));
    if (use == Use.HOST) {
      return new Allocation(Backing.inNewFile(size), exportable, use);
    }
    return new Allocation(
        exportable ? capacity.allocateMapped(size) : capacity.allocate(size), exportable, use);
  }

  /** It counts against the exporter's capacity. */
  public Allocation imported(int descriptor) {
    return new Allocation(Backing.imported(descriptor), true, Use.DEVICE);
  }

  /** The allocation that is mapped at an address, which needs one more release. */
  public Allocation retain(long address) {
    Map.Entry<Long, Mapping> entry = mappings.floorEntry(address);
    requireValid(entry != null && address - entry.getKey() < entry.getValue().size());
    Allocation allocation = requireNonNull(entry).getValue().allocation();
    allocation.references++;
    return allocation;
  }

  public void release(Allocation allocation) {
    if (--allocation.references == 0) {
      capacity.free(allocation.backing);
    }
  }

  public void map(long start, long size, Allocation allocation) {
    requireValid(size > 0 && isWhole(start) && isWhole(size));
    requireValid(size <= allocation.backing.bytes().byteSize() && allocation.use != Use.TILE_POOL);
    Map.Entry<Long, Long> reservation = reservationEnds.floorEntry(start);
    requireValid(
        reservation != null
            && reservation.getKey() != AddressSpace.PRIVATE_START
            && size <= reservation.getValue() - start
            && !space.overlaps(start, size));
    Mapping mapping = new Mapping(start, size, allocation);
    allocation.references++;
    mappings.put(start, mapping);
    space.put(mapping.region(Region.Access.NONE));
  }

  public void setAccess(long start, long size, Region.Access access) {
    covering(start, size).forEach(mapping -> space.put(mapping.region(access)));
  }

  /** From now on the process can read and write the range. */
  public void openToHost(long start, long size) {
    for (Mapping mapping : covering(start, size)) {
      requireValid(mapping.allocation().use == Use.HOST);
      if (!openToHost.contains(mapping.start())) {
        mapping.allocation().backing.showAt(mapping.start(), mapping.size());
        openToHost.add(mapping.start());
      }
    }
  }

  public void unmap(long start, long size) {
    for (Mapping mapping : covering(start, size)) {
      if (openToHost.remove(mapping.start())) {
        Backing.hideAt(mapping.start(), mapping.size());
      }
      mappings.remove(mapping.start());
      space.remove(mapping.start());
      release(mapping.allocation());
    }
  }

  /** The whole mappings that make up exactly this range. */
  private List<Mapping> covering(long start, long size) {
    requireValid(size > 0 && start + size > start);
    List<Mapping> inside = List.copyOf(mappings.subMap(start, start + size).values());
    long next = start;
    for (Mapping mapping : inside) {
      requireValid(mapping.start() == next);
      next += mapping.size();
    }
    requireValid(next == start + size);
    return inside;
  }

  private boolean isFree(long start, long size) {
    if (start > ADDRESS_LIMIT - size) {
      return false;
    }
    Map.Entry<Long, Long> last = reservationEnds.lowerEntry(start + size);
    return (last == null || last.getValue() <= start) && !space.overlaps(start, size);
  }

  private static boolean isWhole(long bytes) {
    return bytes % GRANULE_BYTES == 0;
  }
}
