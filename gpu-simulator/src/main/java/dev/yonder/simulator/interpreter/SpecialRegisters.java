package dev.yonder.simulator.interpreter;

import java.util.Optional;
import java.util.function.ToLongFunction;

/** The read-only registers. The simulated clock ticks once a nanosecond. */
final class SpecialRegisters {
  private SpecialRegisters() {}

  static Optional<ToLongFunction<Lane>> named(String name) {
    ToLongFunction<Lane> value =
        switch (name) {
          case "%tid.x" -> lane -> lane.position.x();
          case "%tid.y" -> lane -> lane.position.y();
          case "%tid.z" -> lane -> lane.position.z();
          case "%ntid.x" -> lane -> lane.block.launch.block().x();
          case "%ntid.y" -> lane -> lane.block.launch.block().y();
          case "%ntid.z" -> lane -> lane.block.launch.block().z();
          case "%ctaid.x" -> lane -> lane.block.position().x();
          case "%ctaid.y" -> lane -> lane.block.position().y();
          case "%ctaid.z" -> lane -> lane.block.position().z();
          case "%nctaid.x" -> lane -> lane.block.launch.grid().x();
          case "%nctaid.y" -> lane -> lane.block.launch.grid().y();
          case "%nctaid.z" -> lane -> lane.block.launch.grid().z();
          case "%laneid" -> Lane::laneId;
          case "%warpid" -> lane -> lane.index / Warp.SIZE;
          case "%lanemask_eq" -> lane -> 1L << lane.laneId();
          case "%lanemask_lt" -> lane -> (1L << lane.laneId()) - 1;
          case "%lanemask_le" -> lane -> (2L << lane.laneId()) - 1;
          case "%lanemask_gt" -> lane -> -(2L << lane.laneId());
          case "%lanemask_ge" -> lane -> -(1L << lane.laneId());
          case "%smid" -> _ -> 0;
          case "WARP_SZ" -> _ -> Warp.SIZE;
          case "%dynamic_smem_size" -> lane -> lane.block.launch.dynamicSharedBytes();
          case "%clock", "%clock64", "%globaltimer", "%globaltimer_lo" -> _ -> System.nanoTime();
          case "%clock_hi", "%globaltimer_hi" -> _ -> System.nanoTime() >>> Integer.SIZE;
          default -> null;
        };
    return Optional.ofNullable(value);
  }
}
