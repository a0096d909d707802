package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_HANDLE;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;

/**
 * The driver's CUDA_MEMCPY3D. In a frame, a linear side is unified and has no origin, and an array
 * is its handle's number.
 *
 * <pre>
 * box      0 source   88 destination   176 width   184 height   192 depth
 * a side   0 x   8 y   16 z   24 level   32 memory type   40 host   48 device   56 array
 *          72 pitch   80 height
 * </pre>
 */
final class Box {
  static final int BYTES = 200;
  static final int SOURCE = 0;
  static final int DESTINATION = 88;

  private static final int SIDE_BYTES = 88;
  private static final int ORIGIN_BYTES = 32;
  private static final int TYPE = 32;
  private static final int HOST = 40;
  private static final int DEVICE = 48;
  private static final int ARRAY = 56;
  private static final int PITCH = 72;
  private static final int SLICE_ROWS = 80;
  private static final int WIDTH = 176;
  private static final int HEIGHT = 184;
  private static final int DEPTH = 192;
  private static final int MEMORY_HOST = 1;
  private static final int MEMORY_ARRAY = 3;
  private static final int MEMORY_UNIFIED = 4;

  private Box() {}

  static void setExtent(long box, long width, long height, long depth) {
    Native.putLong(box + WIDTH, width);
    Native.putLong(box + HEIGHT, height);
    Native.putLong(box + DEPTH, depth);
  }

  static void copyExtent(long from, long box) {
    Native.copy(from + WIDTH, box + WIDTH, BYTES - WIDTH);
  }

  /** The bytes in the box, with no gaps. It fails if the box is empty. */
  static long volume(long box) {
    return span(box, Native.getLong(box + WIDTH), Native.getLong(box + HEIGHT));
  }

  /** Makes one side memory with no gaps. The box must have its extent. */
  static void setPacked(long box, int side, long address) {
    setLinear(box + side, address, Native.getLong(box + WIDTH), Native.getLong(box + HEIGHT));
  }

  static void setArray(long box, int side, long array) {
    Native.clear(box + side, SIDE_BYTES);
    Native.putInt(box + side + TYPE, MEMORY_ARRAY);
    Native.putLong(box + side + ARRAY, array);
  }

  /** Checks one side of a frame's box, and writes it as the driver takes it. */
  static void translate(long wire, long box, int side, Reachable reachable, Handles handles) {
    long from = wire + side;
    if (Native.getInt(from + TYPE) == MEMORY_ARRAY) {
      setArray(box, side, handles.real(handles.require(Native.getInt(from + ARRAY), Kind.ARRAY)));
      Native.copy(from, box + side, ORIGIN_BYTES);
      return;
    }
    long pitch = Native.getLong(from + PITCH);
    long rows = Native.getLong(from + SLICE_ROWS);
    long address = reachable.require(Native.getLong(from + DEVICE), span(wire, pitch, rows), 1);
    setLinear(box + side, address, pitch, rows);
  }

  /** Writes one side of the driver's box as a frame has it. */
  static void describe(long box, long wire, int side, Handles handles) {
    long from = box + side;
    int type = Native.getInt(from + TYPE);
    if (type == MEMORY_ARRAY) {
      long real = Native.getLong(from + ARRAY);
      int array =
          handles.all(Kind.ARRAY).stream()
              .filter(each -> handles.real(each) == real)
              .findFirst()
              .orElseThrow(() -> new CudaException(CUDA_ERROR_INVALID_HANDLE));
      setArray(wire, side, array);
      Native.copy(from, wire + side, ORIGIN_BYTES);
      return;
    }
    long pitch = Native.getLong(from + PITCH);
    long rows = Native.getLong(from + SLICE_ROWS);
    long row = Native.getLong(from + 16) * rows + Native.getLong(from + 8);
    long base = Native.getLong(from + (type == MEMORY_HOST ? HOST : DEVICE));
    setLinear(wire + side, base + row * pitch + Native.getLong(from), pitch, rows);
  }

  /** From the first byte of a box to its last. */
  static long span(long width, long height, long depth, long pitch, long sliceRows) {
    require(width > 0 && height > 0 && depth > 0 && pitch >= width && sliceRows >= height);
    try {
      long lastRow = Math.addExact(Math.multiplyExact(depth - 1, sliceRows), height - 1);
      return Math.addExact(Math.multiplyExact(lastRow, pitch), width);
    } catch (ArithmeticException _) {
      throw new CudaException(CUDA_ERROR_INVALID_VALUE);
    }
  }

  private static long span(long box, long pitch, long sliceRows) {
    return span(
        Native.getLong(box + WIDTH),
        Native.getLong(box + HEIGHT),
        Native.getLong(box + DEPTH),
        pitch,
        sliceRows);
  }

  private static void setLinear(long side, long address, long pitch, long sliceRows) {
    Native.clear(side, SIDE_BYTES);
    Native.putInt(side + TYPE, MEMORY_UNIFIED);
    Native.putLong(side + DEVICE, address);
    Native.putLong(side + PITCH, pitch);
    Native.putLong(side + SLICE_ROWS, sliceRows);
  }
}
