package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.ptx.Type;
import java.util.function.IntBinaryOperator;

/** Shuffles, votes and the other instructions that a warp runs together. */
final class WarpOperations {
  private static final int LANE_MASK = Warp.SIZE - 1;

  private WarpOperations() {}

  static Step sync(Decoder d) {
    return meet(d, 0, d.compiler().constant(0), Type.B32, (_, _, _) -> {});
  }

  static Step shuffle(Decoder d) {
    String mode = d.oneOf("up", "down", "bfly", "idx");
    d.oneOf("b32");
    Decoder.Outputs outs = d.outs();
    int operand = d.in(2, Type.B32);
    int control = d.in(3, Type.B32);
    return meet(
        d,
        4,
        d.in(1, Type.B32),
        Type.B32,
        (lane, offers, _) -> {
          int id = lane.laneId();
          int b = (int) lane.get(operand) & LANE_MASK;
          int segment = ((int) lane.get(control) >> Byte.SIZE) & LANE_MASK;
          int bound = (id & segment) | ((int) lane.get(control) & LANE_MASK & ~segment);
          int source =
              switch (mode) {
                case "up" -> id - b;
                case "down" -> id + b;
                case "bfly" -> id ^ b;
                default -> (id & segment) | (b & ~segment);
              };
          boolean inRange = mode.equals("up") ? source >= bound : source <= bound;
          lane.set(outs.first(), offers[inRange ? source : id]);
          lane.set(outs.second(), inRange ? 1 : 0);
        });
  }

  static Step vote(Decoder d) {
    IntBinaryOperator verdict =
        switch (d.oneOf("all", "any", "uni", "ballot")) {
          case "all" -> (ayes, members) -> ayes == members ? 1 : 0;
          case "any" -> (ayes, _) -> ayes != 0 ? 1 : 0;
          case "uni" -> (ayes, members) -> ayes == 0 || ayes == members ? 1 : 0;
          default -> (ayes, _) -> ayes;
        };
    d.oneOf("pred", "b32");
    int out = d.out();
    return meet(
        d,
        2,
        d.in(1, Type.PRED),
        Type.PRED,
        (lane, offers, members) ->
            lane.set(out, verdict.applyAsInt(offering(1, offers, members), members)));
  }

  static Step match(Decoder d) {
    boolean all = d.oneOf("any", "all").equals("all");
    Type type = d.integerType();
    Decoder.Outputs outs = d.outs();
    return meet(
        d,
        2,
        d.in(1, type),
        type,
        (lane, offers, members) -> {
          int same = offering(offers[lane.laneId()], offers, members);
          lane.set(outs.first(), all && same != members ? 0 : same);
          lane.set(outs.second(), same == members ? 1 : 0);
        });
  }

  static Step activeMask(Decoder d) {
    d.oneOf("b32");
    int out = d.out();
    Warp.Meeting meeting =
        new Warp.Meeting(new Object(), false, (lane, _, members) -> lane.set(out, members));
    return lane -> lane.block.warpOf(lane).arrive(lane, meeting, -1, 0);
  }

  private static Step meet(
      Decoder d, int maskPosition, int offer, Type type, Warp.Outcome outcome) {
    d.oneOf("sync");
    int mask = d.in(maskPosition, Type.B32);
    Warp.Meeting meeting = new Warp.Meeting(d.opcode(), true, outcome);
    return lane ->
        lane.block.warpOf(lane).arrive(lane, meeting, (int) lane.get(mask), lane.get(offer, type));
  }

  private static int offering(long value, long[] offers, int members) {
    int found = 0;
    for (int id = 0; id < Warp.SIZE; id++) {
      found |= offers[id] == value ? 1 << id : 0;
    }
    return found & members;
  }
}
