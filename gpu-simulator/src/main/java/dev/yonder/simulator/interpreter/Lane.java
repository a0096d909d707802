package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.ptx.Type;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/** One GPU thread. The same lane plays its position in each block of a launch in turn. */
final class Lane {
  static final int MAX_STACK_BYTES = 512 << 10;

  private static final int MAX_CALL_DEPTH = 1024;
  private static final int STEPS_IN_A_TURN = 4096;

  enum State {
    RUNNABLE,
    SLEEPING,
    WAITING,
    EXITED
  }

  final Block block;
  final int index;
  final Dimensions position;

  /** The flag of extended-precision arithmetic. */
  boolean carry;

  private final Frame root;
  private final Deque<Return> returns = new ArrayDeque<>(0);
  private MemorySegment stack;
  private Frame frame;
  private long[] registers;
  private Step[] steps;
  private int next;
  private int stepsLeft;
  private State state = State.EXITED;
  private long wakeTimeNs;

  private static final class Frame {
    final Routine routine;
    final long[] registers;
    final long start;
    final long end;

    Frame(Routine routine, long start) {
      this.routine = routine;
      this.registers = routine.registers.clone();
      this.start = start;
      this.end = start + routine.frame.bytes();
    }
  }

  private record Return(Frame frame, int step, List<Slot> results) {}

  Lane(Block block, int index, Launch launch) {
    this.block = block;
    this.index = index;
    position = launch.block().position(index);
    root = new Frame(launch.kernel().routine(), 0);
    stack = Memory.allocate((int) root.end);
    frame = root;
    registers = root.registers;
    steps = root.routine.steps;
  }

  /** As on a GPU, registers and local memory keep whatever the last block left in them. */
  void restart() {
    returns.clear();
    resume(root, 0);
    state = State.RUNNABLE;
  }

  /** Runs until it waits, ends or has had its share. */
  void takeTurn() {
    for (stepsLeft = STEPS_IN_A_TURN; stepsLeft > 0; stepsLeft--) {
      steps[next++].run(this);
    }
  }

  void endTurn() {
    stepsLeft = 0;
  }

  long get(int register) {
    return registers[register];
  }

  long get(int register, Type type) {
    return type.extend(registers[register]);
  }

  boolean isTrue(int predicate) {
    return (registers[predicate] & 1) != 0;
  }

  void set(int register, long value) {
    registers[register] = value;
  }

  int laneId() {
    return index % Warp.SIZE;
  }

  MemorySegment stack() {
    return stack;
  }

  long frameStart() {
    return frame.start;
  }

  long frameEnd() {
    return frame.end;
  }

  /** The PTX line of the step that ran last. */
  int line() {
    return frame.routine.lines[Math.max(next - 1, 0)];
  }

  void jump(int step) {
    next = step;
  }

  void enter(Routine callee, List<Slot> arguments, List<Slot> results) {
    Frame inner = new Frame(callee, Layout.align(frame.end, callee.frame.alignment()));
    if (returns.size() == MAX_CALL_DEPTH || inner.end > MAX_STACK_BYTES) {
      throw new DriverException(Result.ILLEGAL_ADDRESS, "stack overflow");
    }
    if (inner.end > stack.byteSize()) {
      stack = Memory.allocate((int) Math.min(2 * inner.end, MAX_STACK_BYTES)).copyFrom(stack);
    }
    copy(frame, arguments, inner, callee.parameters);
    returns.push(new Return(frame, next, results));
    resume(inner, 0);
  }

  void leave() {
    Return caller = returns.poll();
    if (caller == null) {
      exit();
    } else {
      copy(frame, frame.routine.results, caller.frame(), caller.results());
      resume(caller.frame(), caller.step());
    }
  }

  void exit() {
    stop(State.EXITED);
    block.exited(this);
  }

  void sleep(long durationNs) {
    wakeTimeNs = System.nanoTime() + durationNs;
    stop(State.SLEEPING);
  }

  /** Until its warp or a barrier calls {@link #wake}. */
  void await() {
    stop(State.WAITING);
  }

  void wake() {
    state = State.RUNNABLE;
  }

  State state() {
    if (state == State.SLEEPING && System.nanoTime() - wakeTimeNs >= 0) {
      wake();
    }
    return state;
  }

  private void stop(State reason) {
    state = reason;
    endTurn();
  }

  private void resume(Frame resumed, int step) {
    frame = resumed;
    registers = resumed.registers;
    steps = resumed.routine.steps;
    next = step;
  }

  private void copy(Frame from, List<Slot> sources, Frame to, List<Slot> targets) {
    for (int i = 0; i < sources.size(); i++) {
      Slot source = sources.get(i);
      MemorySegment.copy(
          stack,
          from.start + source.start(),
          stack,
          to.start + targets.get(i).start(),
          source.bytes());
    }
  }
}
