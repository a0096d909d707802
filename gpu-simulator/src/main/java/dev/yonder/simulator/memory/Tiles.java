package dev.yonder.simulator.memory;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.memory.ArrayMemory.Shape;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/**
 * The memory behind an array that gets it from tile pools. A sparse array's tiles are 256 rows of
 * 256 bytes. One with deferred mapping has a single tile. Safe for any thread.
 */
public final class Tiles {
  public static final int BYTES = 64 << 10;
  private static final int SIDE = 256;

  /** Some of one layer, in elements. */
  public record Area(int layer, int x, int y, int width, int height) {}

  private final Shape shape;
  private final long rowBytes;
  private final long rows;
  private final Map<List<Long>, MemorySegment> mapped = new ConcurrentHashMap<>();

  Tiles(Shape shape) {
    if (shape.isSparse() && (shape.height() == 0 || (shape.depth() != 0 && !shape.isLayered()))) {
      throw DriverException.unsupported("a sparse array that does not have two dimensions");
    }
    this.shape = shape;
    rowBytes = shape.isSparse() ? SIDE : shape.rowBytes();
    rows = shape.isSparse() ? SIDE : shape.rows() * shape.slices();
  }

  public int width() {
    return SIDE / shape.elementBytes();
  }

  public int height() {
    return SIDE;
  }

  /** What each tile takes of a pool. */
  public long tileBytes() {
    return Math.ceilDiv(rowBytes * rows, BYTES) * BYTES;
  }

  /** The names of an area's tiles, in the order in which they take a pool's memory. */
  public List<List<Long>> in(Area area) {
    if (!shape.isSparse()) {
      return List.of(List.of(0L, 0L, 0L));
    }
    requireValid(area.layer >= 0 && area.layer < shape.slices());
    long[] across = span(area.x, area.width, width(), shape.width());
    long[] down = span(area.y, area.height, height(), shape.height());
    List<List<Long>> names = new ArrayList<>();
    for (long y = down[0]; y < down[1]; y++) {
      for (long x = across[0]; x < across[1]; x++) {
        names.add(List.of((long) area.layer, y, x));
      }
    }
    return names;
  }

  public void map(List<List<Long>> names, MemorySegment memory) {
    for (int index = 0; index < names.size(); index++) {
      mapped.put(names.get(index), memory.asSlice(index * tileBytes(), tileBytes()));
    }
  }

  public void unmap(List<List<Long>> names) {
    names.forEach(mapped::remove);
  }

  /** Part of a row. Where nothing is mapped it reads as zeros, and writes are dropped. */
  List<MemorySegment> row(long x, long y, long z, long bytes) {
    long layer = shape.isSparse() ? z : 0;
    long line = shape.isSparse() ? y : z * shape.rows() + y;
    List<MemorySegment> pieces = new ArrayList<>();
    for (long at = x, size; at < x + bytes; at += size) {
      size = Math.min(x + bytes - at, rowBytes - at % rowBytes);
      MemorySegment tile = mapped.get(List.of(layer, line / rows, at / rowBytes));
      pieces.add(
          tile == null
              ? MemorySegment.ofArray(new byte[(int) size])
              : tile.asSlice(line % rows * rowBytes + at % rowBytes, size));
    }
    return pieces;
  }

  /** The first tile and the one after the last. An area may end where the array does. */
  private static long[] span(long start, long length, long tile, long whole) {
    long end = start + length;
    requireValid(start >= 0 && length > 0 && start % tile == 0);
    requireValid((end % tile == 0 || end == whole) && end <= Math.ceilDiv(whole, tile) * tile);
    return new long[] {start / tile, Math.ceilDiv(end, tile)};
  }
}
