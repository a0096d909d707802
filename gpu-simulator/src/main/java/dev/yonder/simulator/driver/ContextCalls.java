package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.CONTEXT;
import static dev.yonder.simulator.abi.DriverCall.Needs.INIT;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.work.Event;

/** The primary context. Its limits and preferences are remembered, and change no behaviour. */
final class ContextCalls {
  private static final int LAST_CACHE_CONFIG = 3;
  private static final int GREATEST_STREAM_PRIORITY = -5;

  /** CU_LIMIT_MAX. */
  private static final int LIMITS_END = 10;

  private final Context context;

  /** By CUlimit: stack, printf buffer, heap, sync depth, pending launches, L2 fetch, L2 kept. */
  private final long[] limits = {1024, 1 << 20, 8 << 20, 2, 2048, 64, 0};

  private int cacheConfig;

  ContextCalls(Context context) {
    this.context = context;
  }

  static void requireCacheConfig(int config) {
    DriverException.requireValid(config >= 0 && config <= LAST_CACHE_CONFIG);
  }

  @DriverCall(INIT)
  void cuDevicePrimaryCtxRetain(long contextOut, int device) {
    Context.requireDevice(device);
    Host.setLong(contextOut, Context.HANDLE);
  }

  @DriverCall(INIT)
  void cuCtxSetCurrent(long handle) {
    DriverException.require(handle == 0 || handle == Context.HANDLE, Result.INVALID_CONTEXT);
    context.setCurrent(handle != 0);
  }

  @DriverCall(CONTEXT)
  void cuCtxSynchronize() {
    context.device.await(context.streams.completion());
  }

  @DriverCall
  void cuCtxRecordEvent(long handle, long event) {
    if (handle == 0) {
      context.require(CONTEXT);
    } else {
      DriverException.require(handle == Context.HANDLE, Result.INVALID_CONTEXT);
    }
    context.streams.recordAfterAll(context.handles.get(event, Event.class));
  }

  @DriverCall(CONTEXT)
  void cuCtxGetLimit(long valueOut, int limit) {
    requireLimit(limit);
    Host.setLong(valueOut, limits[limit]);
  }

  @DriverCall(CONTEXT)
  void cuCtxSetLimit(int limit, long value) {
    requireLimit(limit);
    limits[limit] = value;
  }

  @DriverCall(CONTEXT)
  void cuCtxGetCacheConfig(long configOut) {
    Host.setInt(configOut, cacheConfig);
  }

  @DriverCall(CONTEXT)
  void cuCtxSetCacheConfig(int config) {
    requireCacheConfig(config);
    cacheConfig = config;
  }

  @DriverCall(CONTEXT)
  void cuCtxGetStreamPriorityRange(long leastOut, long greatestOut) {
    if (leastOut != 0) {
      Host.setInt(leastOut, 0);
    }
    if (greatestOut != 0) {
      Host.setInt(greatestOut, GREATEST_STREAM_PRIORITY);
    }
  }

  /** There is no cache for anything to persist in. */
  @DriverCall(CONTEXT)
  void cuCtxResetPersistingL2Cache() {}

  private void requireLimit(int limit) {
    DriverException.requireValid(limit >= 0 && limit < LIMITS_END);
    DriverException.require(limit < limits.length, Result.UNSUPPORTED_LIMIT);
  }
}
