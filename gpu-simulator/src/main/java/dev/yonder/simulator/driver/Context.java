package dev.yonder.simulator.driver;

import dev.yonder.simulator.SimulatedDevice;
import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Handles;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.memory.Capacity;
import dev.yonder.simulator.memory.HostRegistrations;
import dev.yonder.simulator.memory.ModuleMemory;
import dev.yonder.simulator.memory.VirtualMemory;
import dev.yonder.simulator.work.Device;
import dev.yonder.simulator.work.Operation;
import dev.yonder.simulator.work.Stream;
import dev.yonder.simulator.work.Streams;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Consumer;

/** The one primary context, and all that lives in it. Guarded by the driver's lock. */
final class Context {
  static final long HANDLE = 0x5000_0000_0000L;

  private static final long LEGACY_STREAM = 1;

  final Device device;
  final Handles handles = new Handles();
  final Capacity capacity = new Capacity(SimulatedDevice.MEMORY_BYTES);
  final VirtualMemory virtualMemory;
  final HostRegistrations registrations;
  final ModuleMemory moduleMemory;
  final Streams streams;

  private final Set<Thread> currentIn = Collections.newSetFromMap(new WeakHashMap<>());
  private boolean initialised;
  private boolean closed;

  Context(Consumer<String> diagnostics) {
    device = new Device(diagnostics);
    virtualMemory = new VirtualMemory(device.space(), capacity);
    registrations = new HostRegistrations(device.space());
    moduleMemory = new ModuleMemory(device.space(), capacity);
    streams = new Streams(device);
  }

  static void requireDevice(int ordinal) {
    DriverException.require(ordinal == 0, Result.INVALID_DEVICE);
  }

  void initialise() {
    DriverException.require(!closed, Result.DEINITIALIZED);
    initialised = true;
  }

  void setCurrent(boolean current) {
    if (current) {
      currentIn.add(Thread.currentThread());
    } else {
      currentIn.remove(Thread.currentThread());
    }
  }

  void require(DriverCall.Needs needs) {
    switch (needs) {
      case NOTHING -> {}
      case INIT -> {
        DriverException.require(!closed, Result.DEINITIALIZED);
        DriverException.require(initialised, Result.NOT_INITIALIZED);
      }
      case HEALTH -> {
        require(DriverCall.Needs.INIT);
        device.requireHealth();
      }
      case CONTEXT -> {
        require(DriverCall.Needs.HEALTH);
        DriverException.require(currentIn.contains(Thread.currentThread()), Result.INVALID_CONTEXT);
      }
    }
  }

  /** The legacy stream is that of the current context, so it needs one. */
  Stream stream(long handle) {
    if (handle == 0 || handle == LEGACY_STREAM) {
      require(DriverCall.Needs.CONTEXT);
      return streams.legacy();
    }
    return handles.get(handle, Stream.class);
  }

  @SuppressWarnings("FutureReturnValueIgnored") // A fault is kept by the device.
  void submit(long stream, Operation operation) {
    streams.submit(stream(stream), operation);
  }

  void close() {
    device.lock().lock();
    try {
      closed = true;
      device.stop(Result.DEINITIALIZED);
      registrations.close();
      capacity.close();
    } finally {
      device.lock().unlock();
    }
  }
}
