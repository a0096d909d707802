package dev.yonder.worker.execute;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Disjoint ranges of addresses, in order. A look-up allocates nothing. Not thread-safe. */
final class Ranges<T extends Ranges.Range> {
  interface Range {
    long address();

    long size();
  }

  private final List<T> sorted = new ArrayList<>();

  /** The range that holds all of the given one. */
  @Nullable T holding(long address, long size) {
    T range = firstOverlapping(address, 1);
    return range != null && AddressRange.within(address, size, range.address(), range.size())
        ? range
        : null;
  }

  @Nullable T firstOverlapping(long address, long size) {
    int index = firstEndingAfter(address);
    T range = index < sorted.size() ? sorted.get(index) : null;
    return range != null && range.address() - address < size ? range : null;
  }

  boolean overlaps(long address, long size) {
    return firstOverlapping(address, size) != null;
  }

  List<T> all() {
    return List.copyOf(sorted);
  }

  void add(T range) {
    sorted.add(firstEndingAfter(range.address()), range);
  }

  void remove(T range) {
    sorted.remove(firstEndingAfter(range.address()));
  }

  private int firstEndingAfter(long address) {
    int low = 0;
    int high = sorted.size();
    while (low < high) {
      int middle = (low + high) >>> 1;
      T range = sorted.get(middle);
      if (range.address() + range.size() > address) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }
}
