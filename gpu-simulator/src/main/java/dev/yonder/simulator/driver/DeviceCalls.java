package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.INIT;
import static dev.yonder.simulator.abi.DriverCall.Needs.NOTHING;

import dev.yonder.simulator.SimulatedDevice;
import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;

/** Initialisation, error strings and facts about the device. */
final class DeviceCalls {
  /** Callers keep these pointers for ever. There are at most two for each result. */
  private static final Map<String, MemorySegment> STRINGS = new ConcurrentHashMap<>();

  private final Context context;

  DeviceCalls(Context context) {
    this.context = context;
  }

  @DriverCall(NOTHING)
  void cuInit(int flags) {
    DriverException.requireValid(flags == 0);
    context.initialise();
  }

  @DriverCall(NOTHING)
  void cuDriverGetVersion(long versionOut) {
    Host.setInt(versionOut, SimulatedDevice.CUDA_VERSION);
  }

  @DriverCall(NOTHING)
  void cuGetErrorName(int code, long textOut) {
    describe(code, textOut, Result::symbol);
  }

  @DriverCall(NOTHING)
  void cuGetErrorString(int code, long textOut) {
    describe(code, textOut, Result::description);
  }

  @DriverCall(INIT)
  void cuDeviceGetCount(long countOut) {
    Host.setInt(countOut, 1);
  }

  @DriverCall(INIT)
  void cuDeviceGet(long deviceOut, int ordinal) {
    Context.requireDevice(ordinal);
    Host.setInt(deviceOut, ordinal);
  }

  @DriverCall(INIT)
  void cuDeviceGetName(long nameOut, int capacity, int device) {
    Context.requireDevice(device);
    Host.setString(nameOut, capacity, SimulatedDevice.NAME);
  }

  @DriverCall(INIT)
  void cuDeviceTotalMem_v2(long bytesOut, int device) {
    Context.requireDevice(device);
    Host.setLong(bytesOut, SimulatedDevice.MEMORY_BYTES);
  }

  @DriverCall(INIT)
  void cuDeviceGetAttribute(long valueOut, int attribute, int device) {
    Context.requireDevice(device);
    Host.setInt(valueOut, DeviceAttributes.get(attribute));
  }

  private static void describe(int code, long textOut, Function<Result, String> text) {
    Host.setLong(textOut, 0);
    Result result = Result.of(code).orElseThrow(() -> new DriverException(Result.INVALID_VALUE));
    Host.setLong(
        textOut,
        STRINGS.computeIfAbsent(text.apply(result), Arena.global()::allocateFrom).address());
  }
}
