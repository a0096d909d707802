package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.CONTEXT;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.work.Operation;
import dev.yonder.simulator.work.Stream;
import java.util.HashMap;
import java.util.Map;
import java.util.WeakHashMap;

/** Streams. Each has its own thread, so a priority has nothing to decide. */
final class StreamCalls {
  private static final int NON_BLOCKING = 1;

  private final Context context;
  private final Map<Stream, Map<Integer, byte[]>> attributes = new WeakHashMap<>();

  StreamCalls(Context context) {
    this.context = context;
  }

  @DriverCall(CONTEXT)
  void cuStreamCreate(long streamOut, int flags) {
    DriverException.requireValid(streamOut != 0 && (flags & ~NON_BLOCKING) == 0);
    Host.setLong(streamOut, context.handles.add(context.streams.create(flags != NON_BLOCKING)));
  }

  @DriverCall(CONTEXT)
  void cuStreamCreateWithPriority(long streamOut, int flags, int priority) {
    cuStreamCreate(streamOut, flags);
  }

  @DriverCall
  void cuStreamDestroy_v2(long stream) {
    context.streams.destroy(context.handles.remove(stream, Stream.class));
  }

  @DriverCall
  void cuStreamQuery(long stream) {
    context.device.query(context.streams.completion(context.stream(stream)));
  }

  @DriverCall
  void cuStreamSynchronize(long stream) {
    context.device.await(context.streams.completion(context.stream(stream)));
  }

  @DriverCall
  void cuStreamGetAttribute(long stream, int id, long valueOut) {
    Hints.get(attributes(stream), id, valueOut);
  }

  @DriverCall
  void cuStreamSetAttribute(long stream, int id, long value) {
    Hints.set(attributes(stream), id, value);
  }

  @DriverCall
  void cuStreamCopyAttributes(long destination, long source) {
    Hints.copy(attributes(destination), attributes(source));
  }

  private Map<Integer, byte[]> attributes(long stream) {
    return attributes.computeIfAbsent(context.stream(stream), _ -> new HashMap<>());
  }

  @DriverCall
  void cuLaunchHostFunc(long stream, long function, long data) {
    context.submit(stream, new Operation.CallHost(function, data));
  }
}
