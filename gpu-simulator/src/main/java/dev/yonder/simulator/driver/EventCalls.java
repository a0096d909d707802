package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.CONTEXT;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.work.Event;
import dev.yonder.simulator.work.EventOperation;

/** Events, and streams that wait for them. */
final class EventCalls {
  private static final int CREATE_FLAGS = 0x7;
  private static final int DISABLE_TIMING = 0x2;
  private static final int EXTERNAL = 1;
  private static final double NS_IN_A_MILLISECOND = 1e6;

  private final Context context;

  EventCalls(Context context) {
    this.context = context;
  }

  @DriverCall(CONTEXT)
  void cuEventCreate(long eventOut, int flags) {
    DriverException.requireValid(eventOut != 0 && (flags & ~CREATE_FLAGS) == 0);
    Host.setLong(eventOut, context.handles.add(new Event((flags & DISABLE_TIMING) == 0)));
  }

  @DriverCall
  void cuEventDestroy_v2(long event) {
    context.handles.remove(event, Event.class);
  }

  @DriverCall
  void cuEventRecord(long event, long stream) {
    cuEventRecordWithFlags(event, stream, 0);
  }

  @DriverCall
  void cuEventRecordWithFlags(long event, long stream, int flags) {
    if (flags == EXTERNAL) {
      context.submit(capturing(stream), new EventOperation(event(event), event, true));
    } else {
      DriverException.requireValid(flags == 0);
      context.streams.record(event(event), context.stream(stream));
    }
  }

  @DriverCall
  void cuStreamWaitEvent(long stream, long event, int flags) {
    if (flags == EXTERNAL) {
      context.submit(capturing(stream), new EventOperation(event(event), event, false));
    } else {
      DriverException.requireValid(flags == 0);
      context.streams.waitFor(context.stream(stream), event(event));
    }
  }

  @DriverCall
  void cuCtxWaitEvent(long handle, long event) {
    DriverException.require(handle == Context.HANDLE, Result.INVALID_CONTEXT);
    context.streams.waitInAll(event(event));
  }

  @DriverCall
  void cuEventQuery(long event) {
    context.device.query(event(event).completion());
  }

  @DriverCall
  void cuEventSynchronize(long event) {
    context.device.await(event(event).completion());
  }

  @DriverCall
  void cuEventElapsedTime_v2(long millisecondsOut, long start, long end) {
    long elapsedNs = event(end).timeNs(context.device) - event(start).timeNs(context.device);
    Host.setFloat(millisecondsOut, (float) (elapsedNs / NS_IN_A_MILLISECOND));
  }

  private Event event(long handle) {
    return context.handles.get(handle, Event.class);
  }

  private long capturing(long stream) {
    DriverException.require(
        context.streams.capture(context.stream(stream)).isPresent(), Result.ILLEGAL_STATE);
    return stream;
  }
}
