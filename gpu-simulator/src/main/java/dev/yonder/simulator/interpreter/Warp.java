package dev.yonder.simulator.interpreter;

import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Where the threads of a warp meet to exchange values. Sets of them are masks of lane numbers. */
final class Warp {
  static final int SIZE = 32;

  private final Lane[] lanes;
  private final @Nullable Meeting[] meetings = new Meeting[SIZE];
  private final int[] masks = new int[SIZE];
  private final long[] offers = new long[SIZE];
  private int live;
  private int waiting;

  /** Gives one thread its result, from what the members offered. */
  @FunctionalInterface
  interface Outcome {
    void give(Lane lane, long[] offers, int members);
  }

  /**
   * Threads meet when they have the same kind and mask, even at different instructions. One that
   * does not wait takes whoever has reached it by the end of the round.
   */
  record Meeting(Object kind, boolean waitsForAll, Outcome outcome) {}

  Warp(Lane[] block, int first) {
    lanes = Arrays.copyOfRange(block, first, Math.min(first + SIZE, block.length));
  }

  void restart() {
    live = -1 >>> (SIZE - lanes.length);
  }

  void exited(Lane lane) {
    live &= ~(1 << lane.laneId());
  }

  void arrive(Lane lane, Meeting meeting, int mask, long offer) {
    int id = lane.laneId();
    meetings[id] = meeting;
    masks[id] = mask;
    offers[id] = offer;
    waiting |= 1 << id;
    lane.await();
  }

  /** Completes every meeting whose members have all arrived or exited. */
  void release() {
    for (int unseen = waiting; unseen != 0; ) {
      int first = Integer.numberOfTrailingZeros(unseen);
      int members = sameMeetingAs(first);
      unseen &= ~members;
      if (!meeting(first).waitsForAll() || (masks[first] & live & ~members) == 0) {
        waiting &= ~members;
        for (int rest = members; rest != 0; rest &= rest - 1) {
          int id = Integer.numberOfTrailingZeros(rest);
          meeting(id).outcome().give(lanes[id], offers, members);
          lanes[id].wake();
        }
      }
    }
  }

  private int sameMeetingAs(int first) {
    int members = 0;
    for (int rest = waiting; rest != 0; rest &= rest - 1) {
      int id = Integer.numberOfTrailingZeros(rest);
      if (masks[id] == masks[first] && meeting(id).kind().equals(meeting(first).kind())) {
        members |= 1 << id;
      }
    }
    return members;
  }

  private Meeting meeting(int id) {
    return Objects.requireNonNull(meetings[id]);
  }
}
