package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;

/**
 * The handles of conditional nodes, which kernels consume. The driver counts them up from 1, so a
 * new worker has the same ones if it first uses up those between. For the executing thread.
 */
final class Conditions implements Dispatcher.ConditionsCalls {
  private static final long MAX_SKIPPED = 1 << 24;

  private final Driver driver;
  private final long context;
  private final Handles handles;
  private final Reply reply;
  private final DriverValues driverValues;
  private final long out;
  private final List<Long> live = new ArrayList<>();
  private long last;

  Conditions(Arena arena, Gpu gpu, Handles handles, Reply reply, DriverValues driverValues) {
    this.driver = gpu.driver();
    this.context = gpu.context();
    this.handles = handles;
    this.reply = reply;
    this.driverValues = driverValues;
    out = Native.allocate(arena, 2 * Long.BYTES);
  }

  long require(long condition) {
    CudaException.require(live.contains(condition));
    return condition;
  }

  @Override
  public int yoCreateCondition(int graph, int initial, int flags) {
    reply.reserveSlots(1);
    skip(reply.firstValueGiven() - 1 - last);
    check(
        driver.cuGraphConditionalHandleCreate(
            reply.slot(0), handles.real(graph), context, initial, flags));
    Long condition = Native.getLong(reply.slot(0));
    if (condition != last + 1 || condition != reply.firstValueGiven()) {
      driverValues.reveal("a conditional node's handle");
    }
    last = condition;
    live.add(condition);
    handles.whenForgotten(graph, () -> live.remove(condition));
    return CUDA_SUCCESS;
  }

  private void skip(long count) {
    if (count <= 0 || count > MAX_SKIPPED) {
      return;
    }
    check(driver.cuGraphCreate(out, 0));
    try {
      for (long skipped = 0; skipped < count; skipped++) {
        check(driver.cuGraphConditionalHandleCreate(out + 8, Native.getLong(out), context, 0, 0));
        last = Native.getLong(out + 8);
      }
    } finally {
      driver.cuGraphDestroy(Native.getLong(out));
    }
  }
}
