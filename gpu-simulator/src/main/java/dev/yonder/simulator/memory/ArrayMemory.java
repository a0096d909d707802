package dev.yonder.simulator.memory;

import static dev.yonder.simulator.abi.DriverException.requireValid;
import static java.util.Objects.requireNonNull;

import dev.yonder.simulator.abi.DriverException;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A CUDA array: elements that have no address, and that only copies reach. */
public final class ArrayMemory implements AutoCloseable {
  /** A CUDA_ARRAY3D_DESCRIPTOR. A dimension that the array does not have is 0. */
  public record Shape(long width, long height, long depth, int format, int channels, int flags) {
    private static final long MAX_EXTENT = 1 << 17;
    private static final int LAYERED_OR_CUBEMAP = 1 | 4;
    private static final int SPARSE = 0x40;
    private static final int DEFERRED_MAPPING = 0x80;

    public Shape {
      requireValid(width > 0 && width <= MAX_EXTENT && height >= 0 && height <= MAX_EXTENT);
      requireValid(depth >= 0 && depth <= MAX_EXTENT);
      requireValid(channels == 1 || channels == 2 || channels == 4);
    }

    public int elementBytes() {
      return channels
          * switch (format) {
            case 0x01, 0x08 -> 1;
            case 0x02, 0x09, 0x10 -> 2;
            case 0x03, 0x0a, 0x20 -> 4;
            default -> throw DriverException.unsupported("an array of format " + format);
          };
    }

    public boolean isLayered() {
      return (flags & LAYERED_OR_CUBEMAP) != 0;
    }

    public boolean isSparse() {
      return (flags & SPARSE) != 0;
    }

    public boolean isMappedLater() {
      return (flags & (SPARSE | DEFERRED_MAPPING)) != 0;
    }

    public long rowBytes() {
      return width * elementBytes();
    }

    public long rows() {
      return Math.max(height, 1);
    }

    public long slices() {
      return Math.max(depth, 1);
    }

    /** The next level of a mipmap, if there is one. Layers and faces are not halved. */
    public Optional<Shape> halved() {
      long nextDepth = isLayered() ? depth : half(depth);
      Shape next = new Shape(half(width), half(height), nextDepth, format, channels, flags);
      return next.equals(this) ? Optional.empty() : Optional.of(next);
    }

    private static long half(long extent) {
      return extent <= 1 ? extent : extent / 2;
    }
  }

  private final Shape shape;
  private final Capacity capacity;
  private final Backing backing;
  private final @Nullable Tiles tiles;

  public ArrayMemory(Shape shape, Capacity capacity) {
    this.shape = shape;
    this.capacity = capacity;
    tiles = shape.isMappedLater() ? new Tiles(shape) : null;
    backing =
        capacity.allocate(tiles != null ? 0 : shape.rowBytes() * shape.rows() * shape.slices());
  }

  public Shape shape() {
    return shape;
  }

  /** Fails unless it is mapped later. */
  public Tiles tiles() {
    requireValid(tiles != null);
    return requireNonNull(tiles);
  }

  /** Part of one row, from a byte on. */
  public List<MemorySegment> row(long x, long y, long z, long bytes) {
    return tiles != null
        ? tiles.row(x, y, z, bytes)
        : List.of(backing.bytes().asSlice((z * shape.rows() + y) * shape.rowBytes() + x, bytes));
  }

  @Override
  public void close() {
    capacity.free(backing);
  }
}
