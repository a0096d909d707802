package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import java.lang.foreign.Arena;

/**
 * Checks the attributes of launches, streams and kernel nodes, and gives them to the driver with
 * its own handles. For the executing thread.
 */
final class Attributes {
  static final int BYTES = 72;
  static final int VALUE_BYTES = 64;

  private static final int MAX_COUNT = 64;
  private static final int PROGRAMMATIC_EVENT = 7;
  private static final int COMPLETION_EVENT = 12;
  private static final int DEVICE_UPDATABLE = 13;
  private static final int LAST_KNOWN = 16;

  private final Handles handles;
  private final Reply reply;
  private final DriverValues driverValues;
  private final long copy;

  /** Where the driver leaves a node's handle for kernels, if the last attributes asked for one. */
  private long deviceNode;

  Attributes(Arena arena, Handles handles, Reply reply, DriverValues driverValues) {
    this.handles = handles;
    this.reply = reply;
    this.driverValues = driverValues;
    copy = Native.allocate(arena, MAX_COUNT * BYTES);
  }

  /** Gives an array of CUlaunchAttribute, which is good until the next. */
  long list(long attributes, int length) {
    require(length % BYTES == 0 && length <= MAX_COUNT * BYTES);
    Native.copy(attributes, copy, length);
    deviceNode = 0;
    for (int offset = 0; offset < length; offset += BYTES) {
      translate(Native.getInt(copy + offset), copy + offset + 8);
    }
    return length == 0 ? 0 : copy;
  }

  /** The same for one value. */
  long value(int id, long value) {
    Native.copy(value, copy, VALUE_BYTES);
    deviceNode = 0;
    translate(id, copy);
    return copy;
  }

  /** Takes the result of the call that was given the attributes, and replies with its output. */
  int conclude(int result) {
    if (result == CUDA_SUCCESS && deviceNode != 0) {
      reply.add(Native.getLong(deviceNode));
      driverValues.reveal("the handle of a node that kernels update");
    }
    return result;
  }

  private void translate(int id, long value) {
    require(id >= 0 && id <= LAST_KNOWN);
    if (id == PROGRAMMATIC_EVENT || id == COMPLETION_EVENT) {
      int event = Native.getInt(value);
      Native.putLong(value, event == 0 ? 0 : handles.real(handles.require(event, Kind.EVENT)));
      handles.setAge(event, 0);
    } else if (id == DEVICE_UPDATABLE) {
      Native.putLong(value + 8, 0);
      deviceNode = Native.getInt(value) == 0 ? 0 : value + 8;
    }
  }
}
