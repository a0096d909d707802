package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.memory.AddressSpace;
import java.util.Arrays;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;

/**
 * Runs the threads of one block at a time, in turns and in a fixed order, so that a kernel's result
 * does not vary from run to run.
 */
final class Block {
  private static final long DOZE_NS = 20_000;

  final Launch launch;
  final Memory memory;
  final PrintBuffer output;

  private final BooleanSupplier stopped;
  private final Lane[] lanes;
  private final Warp[] warps;
  private final Barrier[] barriers = new Barrier[Barrier.COUNT];
  private Dimensions position = new Dimensions(0, 0, 0);
  private int live;

  Block(Launch launch, AddressSpace space, PrintBuffer output, BooleanSupplier stopped) {
    this.output = output;
    this.launch = launch;
    this.stopped = stopped;
    int sharedBytes = launch.kernel().dynamicSharedOffset() + launch.dynamicSharedBytes();
    memory = new Memory(space, launch.arguments(), sharedBytes);
    lanes = new Lane[(int) launch.block().count()];
    warps = new Warp[Math.ceilDiv(lanes.length, Warp.SIZE)];
    Arrays.setAll(lanes, index -> new Lane(this, index, launch));
    Arrays.setAll(warps, index -> new Warp(lanes, index * Warp.SIZE));
    Arrays.setAll(barriers, _ -> new Barrier());
  }

  void run(Dimensions where) {
    position = where;
    live = lanes.length;
    Arrays.stream(lanes).forEach(Lane::restart);
    Arrays.stream(warps).forEach(Warp::restart);
    Arrays.stream(barriers).forEach(Barrier::restart);
    while (live > 0 && !stopped.getAsBoolean()) {
      if (!round()) {
        idle();
      }
    }
  }

  Dimensions position() {
    return position;
  }

  Warp warpOf(Lane lane) {
    return warps[lane.index / Warp.SIZE];
  }

  Barrier barrier(long number) {
    if (number >= Barrier.COUNT) {
      throw new DriverException(Result.ILLEGAL_INSTRUCTION, "there is no barrier " + number);
    }
    return barriers[(int) number];
  }

  void exited(Lane lane) {
    live--;
    warpOf(lane).exited(lane);
  }

  /** Gives each runnable thread a turn, and returns whether there was one. */
  private boolean round() {
    boolean ran = false;
    for (Lane lane : lanes) {
      if (lane.state() == Lane.State.RUNNABLE) {
        turn(lane);
        ran = true;
      }
    }
    for (Warp warp : warps) {
      warp.release();
    }
    for (Barrier barrier : barriers) {
      barrier.releaseIfEveryoneWaits(live);
    }
    return ran;
  }

  private void turn(Lane lane) {
    try {
      lane.takeTurn();
    } catch (DriverException fault) {
      throw located(lane, fault.result(), fault.reason().orElse("fault"));
    } catch (IllegalStateException _) {
      throw located(lane, Result.ILLEGAL_ADDRESS, "an access to memory that has just been freed");
    }
  }

  private void idle() {
    Lane waiting = lanes[0];
    for (Lane lane : lanes) {
      switch (lane.state()) {
        case RUNNABLE, SLEEPING -> {
          LockSupport.parkNanos(DOZE_NS);
          return;
        }
        case WAITING -> waiting = lane;
        case EXITED -> {}
      }
    }
    throw located(waiting, Result.LAUNCH_FAILED, "deadlock: every thread waits for another");
  }

  private DriverException located(Lane lane, Result result, String reason) {
    return new DriverException(
        result,
        "kernel %s, block %s, thread %s, PTX line %d: %s"
            .formatted(launch.kernel().name(), position, lane.position, lane.line(), reason));
  }
}
