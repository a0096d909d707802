package dev.yonder.simulator.memory;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** Host memory that the device may reach, at its own address. Guarded by the driver's lock. */
public final class HostRegistrations implements AutoCloseable {
  private final AddressSpace space;
  private final Map<Long, Arena> arenas = new HashMap<>();

  public HostRegistrations(AddressSpace space) {
    this.space = space;
  }

  @SuppressWarnings({"restricted", "MustBeClosedChecker"}) // Unregistering closes the arena.
  public void register(long start, long size, Region.Access access) {
    DriverException.requireValid(size > 0 && start + size > start);
    MemorySegment bytes = Host.at(start, size);
    DriverException.require(!space.overlaps(start, size), Result.HOST_MEMORY_ALREADY_REGISTERED);
    Arena arena = Arena.ofShared();
    arenas.put(start, arena);
    space.put(new Region(start, bytes.reinterpret(arena, null), Region.Kind.HOST, access));
  }

  /** Once this returns, no stream touches the memory again, so its owner may unmap it. */
  public void unregister(long start) {
    Arena arena = arenas.remove(start);
    if (arena == null) {
      throw new DriverException(Result.HOST_MEMORY_NOT_REGISTERED);
    }
    space.remove(start);
    arena.close();
  }

  @Override
  public void close() {
    List.copyOf(arenas.keySet()).forEach(this::unregister);
  }
}
