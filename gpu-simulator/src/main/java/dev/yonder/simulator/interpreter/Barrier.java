package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Type;
import java.util.ArrayList;
import java.util.List;

/** One of a block's barriers, and the instructions that use it. */
final class Barrier {
  static final int COUNT = 16;

  private final List<Waiter> waiters = new ArrayList<>();
  private int arrivals;
  private int votes;
  private boolean counted;

  /** What a thread does as it leaves the barrier. */
  private interface Departure {
    void run(Lane lane, int votes, int arrivals);
  }

  private record Waiter(Lane lane, Departure departure) {}

  /** sync, arrive and red, each with a barrier's number and perhaps a count of threads. */
  static Step compile(Decoder d) {
    d.anyOf("cta");
    d.anyOf("aligned");
    String kind = d.oneOf("sync", "arrive", "red");
    boolean reduces = kind.equals("red");
    boolean waits = !kind.equals("arrive");
    int number = d.in(reduces ? 1 : 0, Type.U32);
    boolean counted = d.operandCount() == (reduces ? 4 : 2);
    int count = counted ? d.in(reduces ? 2 : 1, Type.U32) : d.compiler().constant(0);
    int vote = reduces ? d.in(counted ? 3 : 2, Type.PRED) : d.compiler().constant(0);
    Departure departure = reduces ? reduction(d) : (_, _, _) -> {};
    return lane -> {
      Barrier barrier = lane.block.barrier(lane.get(number, Type.U32));
      barrier.counted = counted;
      barrier.arrivals++;
      barrier.votes += lane.isTrue(vote) ? 1 : 0;
      if (waits) {
        lane.await();
        barrier.waiters.add(new Waiter(lane, departure));
      }
      if (counted) {
        barrier.releaseIfAllOf(lane.get(count, Type.U32));
      }
    };
  }

  void restart() {
    waiters.clear();
    arrivals = 0;
    votes = 0;
  }

  private void releaseIfAllOf(long expected) {
    if (arrivals == 0 || arrivals < expected) {
      return;
    }
    for (Waiter waiter : waiters) {
      waiter.departure().run(waiter.lane(), votes, arrivals);
      waiter.lane().wake();
    }
    restart();
  }

  /** For a barrier with no count, which waits for every thread that has not exited. */
  void releaseIfEveryoneWaits(int live) {
    if (!counted) {
      releaseIfAllOf(live);
    }
  }

  private static Departure reduction(Decoder d) {
    d.oneOf("u32", "pred");
    int out = d.out();
    return switch (d.oneOf("popc", "and", "or")) {
      case "popc" -> (lane, votes, _) -> lane.set(out, votes);
      case "and" -> (lane, votes, arrivals) -> lane.set(out, votes == arrivals ? 1 : 0);
      default -> (lane, votes, _) -> lane.set(out, votes > 0 ? 1 : 0);
    };
  }
}
