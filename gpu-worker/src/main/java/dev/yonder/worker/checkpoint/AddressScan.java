package dev.yonder.worker.checkpoint;

import dev.yonder.protocol.transport.Native;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;

/**
 * Looks in memory for addresses that the driver chose, such as the virtual table's that an object
 * holds. Another worker has those elsewhere, so a copy of that memory would be wrong there, while a
 * replay of the kernels that wrote it is right. Immutable.
 */
public final class AddressScan {
  public static final AddressScan NONE = new AddressScan(List.of());

  /** A range that another worker would have elsewhere. */
  public record Target(String name, long address, long size) {}

  private final NavigableMap<Long, Target> targets = new TreeMap<>();
  private final long lowest;
  private final long span;

  public AddressScan(Collection<Target> all) {
    all.forEach(target -> targets.put(target.address, target));
    lowest = targets.isEmpty() ? 0 : targets.firstKey();
    span = all.stream().mapToLong(each -> each.address + each.size).max().orElse(0) - lowest;
  }

  /** Throws {@link IllegalStateException} if an aligned word points into a target. */
  public void require(long address, long length) {
    for (int offset = 0; span > 0 && offset <= (int) length - Long.BYTES; offset += Long.BYTES) {
      long word = Native.getLong(address + offset);
      if (Long.compareUnsigned(word - lowest, span) < 0) {
        requireOutside(word);
      }
    }
  }

  private void requireOutside(long word) {
    Map.Entry<Long, Target> below = targets.floorEntry(word);
    if (below != null && word - below.getKey() < below.getValue().size) {
      throw new IllegalStateException(
          "memory holds the address of %s, which another worker would have elsewhere"
              .formatted(below.getValue().name));
    }
  }
}
