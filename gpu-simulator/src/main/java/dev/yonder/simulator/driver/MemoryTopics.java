package dev.yonder.simulator.driver;

import java.util.List;

/** The calls that allocate, copy and describe memory. */
final class MemoryTopics {
  private MemoryTopics() {}

  static List<Object> of(Context context) {
    return List.of(
        new MemoryCalls(context),
        new CopyCalls(context),
        new ArrayCalls(context),
        new TileCalls(context),
        new ReferenceCalls(context),
        new DecompressCalls(context));
  }
}
