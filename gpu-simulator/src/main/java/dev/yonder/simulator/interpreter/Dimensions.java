package dev.yonder.simulator.interpreter;

import java.util.List;

/** The size of a grid or a block, or a position in one. */
public record Dimensions(int x, int y, int z) {
  /** One to three sizes; those missing are 1. */
  public static Dimensions of(List<Integer> sizes) {
    return new Dimensions(
        sizes.get(0), sizes.size() > 1 ? sizes.get(1) : 1, sizes.size() > 2 ? sizes.get(2) : 1);
  }

  public long count() {
    return (long) x * y * z;
  }

  public boolean fitsIn(Dimensions limit) {
    return x > 0 && y > 0 && z > 0 && x <= limit.x && y <= limit.y && z <= limit.z;
  }

  /** The position of the {@code index}th element, x varying fastest. */
  Dimensions position(long index) {
    return new Dimensions((int) (index % x), (int) (index / x % y), (int) (index / x / y));
  }

  @Override
  public String toString() {
    return "(" + x + "," + y + "," + z + ")";
  }
}
