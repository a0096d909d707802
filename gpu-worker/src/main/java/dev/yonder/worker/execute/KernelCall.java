package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;

/**
 * A flyweight over a kernel and its shape in a frame, which also makes the arrays that pass its
 * arguments to the driver. For the executing thread.
 *
 * <pre>
 *  0          4        8            20            32             36       40
 *  +----------+--------+------------+-------------+--------------+--------+
 *  | function | packed | grid x y z | block x y z | shared bytes | unused |
 *  +----------+--------+------------+-------------+--------------+--------+
 * </pre>
 *
 * The arguments are one buffer, in the kernel's own layout. They go to the driver as the program
 * gave them: through {@code extra} if packed, else as a pointer to each.
 */
final class KernelCall {
  static final int MAX_PARAMETERS = 32 << 10;

  /** The seven numbers of the shape, as both CUlaunchConfig and a kernel node order them. */
  static final int SHAPE_BYTES = 28;

  static final int BUFFER_POINTER = 1;
  static final int BUFFER_SIZE = 2;

  private static final int BYTES = 40;

  private final Handles handles;
  private final long pointers;
  private final long extra;
  private long address;

  KernelCall(Arena arena, Handles handles) {
    this.handles = handles;
    pointers = Native.allocate(arena, (long) MAX_PARAMETERS * Long.BYTES);
    extra = Native.allocate(arena, 48);
    Native.putLong(extra, BUFFER_POINTER);
    Native.putLong(extra + 16, BUFFER_SIZE);
    Native.putLong(extra + 24, extra + 40);
  }

  void wrap(long address, int length) {
    require(length == BYTES);
    this.address = address;
    handles.require(function(), Kind.FUNCTION);
  }

  void useArguments(long arguments, int length) {
    if (isPacked()) {
      Native.putLong(extra + 8, arguments);
      Native.putLong(extra + 40, length);
      return;
    }
    int[] layout = handles.layout(function());
    if (layout == null) {
      throw new CudaException(Results.CUDA_ERROR_INVALID_VALUE);
    }
    for (int index = 0; index < layout.length; index += 2) {
      require(layout[index] + layout[index + 1] <= length);
      Native.putLong(pointers + (long) index / 2 * Long.BYTES, arguments + layout[index]);
    }
  }

  int function() {
    return Native.getInt(address);
  }

  long shape() {
    return address + 8;
  }

  int shape(int index) {
    return Native.getInt(shape() + (long) index * Integer.BYTES);
  }

  long parameters() {
    return isPacked() ? 0 : pointers;
  }

  long extra() {
    return isPacked() ? extra : 0;
  }

  private boolean isPacked() {
    return Native.getInt(address + 4) != 0;
  }
}
