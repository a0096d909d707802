package dev.yonder.simulator.memory;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentNavigableMap;
import java.util.concurrent.ConcurrentSkipListMap;
import org.jspecify.annotations.Nullable;

/** Every address that the device can reach. Streams read it while driver calls change it. */
public final class AddressSpace {
  /** Addresses in [PRIVATE_START, PRIVATE_END) are the simulator's own, and cannot be reserved. */
  public static final long PRIVATE_START = 0x0E00_0000_0000L;

  public static final long MODULES_START = 0x0F00_0000_0000L;
  public static final long PRIVATE_END = 0x1000_0000_0000L;

  private final ConcurrentNavigableMap<Long, Region> regions = new ConcurrentSkipListMap<>();

  public @Nullable Region find(long address) {
    Map.Entry<Long, Region> entry = regions.floorEntry(address);
    return entry != null && address < entry.getValue().end() ? entry.getValue() : null;
  }

  /** The bytes of a range, which may cross adjacent regions, in order. */
  public List<MemorySegment> pieces(long address, long length, boolean write, Result otherwise) {
    DriverException.require(length >= 0, otherwise);
    List<MemorySegment> pieces = new ArrayList<>(1);
    for (long done = 0; done < length; ) {
      Region region = find(address + done);
      if (region == null || !region.permits(write)) {
        throw new DriverException(
            otherwise,
            "%d bytes at 0x%x are not %s by the device"
                .formatted(length, address, write ? "writable" : "readable"));
      }
      long offset = address + done - region.start();
      long size = Math.min(length - done, region.bytes().byteSize() - offset);
      pieces.add(region.bytes().asSlice(offset, size));
      done += size;
    }
    return pieces;
  }

  boolean overlaps(long start, long length) {
    Map.Entry<Long, Region> last = regions.lowerEntry(start + length);
    return last != null && last.getValue().end() > start;
  }

  void put(Region region) {
    regions.put(region.start(), region);
  }

  void remove(long start) {
    regions.remove(start);
  }
}
