package dev.yonder.simulator.driver;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.interpreter.Dimensions;

/**
 * Kernel launches.
 *
 * <pre>
 * CUlaunchConfig      0 shape   32 stream   40 attributes   48 their count
 * CUlaunchAttribute   0 id       8 value                                   (72 bytes)
 * </pre>
 */
final class LaunchCalls {
  static final int LAST_ATTRIBUTE = 16;

  private static final long ATTRIBUTE_BYTES = 72;
  private static final int COOPERATIVE = 2;
  private static final int CLUSTER_DIMENSIONS = 4;

  private final Context context;

  LaunchCalls(Context context) {
    this.context = context;
  }

  @DriverCall
  void cuLaunchKernel(
      long function,
      int gridX,
      int gridY,
      int gridZ,
      int blockX,
      int blockY,
      int blockZ,
      int sharedBytes,
      long stream,
      long parameters,
      long extra) {
    LaunchShape shape =
        new LaunchShape(
            new Dimensions(gridX, gridY, gridZ),
            new Dimensions(blockX, blockY, blockZ),
            sharedBytes);
    launch(function, shape, stream, parameters, extra);
  }

  @DriverCall
  void cuLaunchKernelEx(long config, long function, long parameters, long extra) {
    int count = Host.getInt(config + 48);
    for (int i = 0; i < count; i++) {
      long attribute = Host.getLong(config + 40) + i * ATTRIBUTE_BYTES;
      requireHonoured(Host.getInt(attribute), attribute + 8);
    }
    launch(function, LaunchShape.at(config), Host.getLong(config + 32), parameters, extra);
  }

  private void launch(long handle, LaunchShape shape, long stream, long parameters, long extra) {
    LoadedFunction function = context.handles.get(handle, LoadedFunction.class);
    context.submit(stream, shape.launch(function, parameters, extra));
  }

  static void requireHonoured(int id, long value) {
    switch (id) {
      // Hints about caches, scheduling and overlap, which cannot change a result.
      case 0, 1, 3, 5, 6, 8, 9, 10, 11, 14, 16 -> {}
      case COOPERATIVE -> {
        if (Host.getInt(value) != 0) {
          throw DriverException.unsupported("a cooperative launch");
        }
      }
      case CLUSTER_DIMENSIONS -> {
        if (LaunchShape.dimensionsAt(value).count() > 1) {
          throw DriverException.unsupported("a launch in clusters");
        }
      }
      default -> throw DriverException.unsupported("launch attribute " + id);
    }
  }
}
