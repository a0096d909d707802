package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.checkpoint.Step;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import java.util.function.LongConsumer;

/**
 * The state that a checkpoint cannot read at an address: arrays, physical memory that is not
 * mapped, mappings that allow no access, and managed variables. It passes through the host. For the
 * executing thread, while the device is idle.
 */
final class HiddenMemory {
  /**
   * Some of that state.
   *
   * @param read copies it to the host
   */
  record Piece(long size, LongConsumer read, Function<Contents, Step> step) {}

  private final Driver driver;
  private final DeviceMemory memory;
  private final Mirrors mirrors;
  private final CudaArrays arrays;

  HiddenMemory(Arena arena, Machine machine) {
    driver = machine.gpu.driver();
    memory = machine.memory;
    mirrors = machine.mirrors;
    arrays = new CudaArrays(arena, driver, machine.handles, memory);
  }

  List<Piece> pieces() {
    List<Piece> pieces = new ArrayList<>();
    for (CudaArrays.Part part : arrays.parts()) {
      pieces.add(
          new Piece(
              part.size(),
              target -> arrays.read(part, target),
              contents -> new Step.ArrayPart(part.handle(), part.index(), contents)));
    }
    memory.unmapped().forEach((handle, size) -> pieces.add(unmapped(handle, size)));
    memory.unreadable().forEach(mapping -> pieces.add(unreadable(mapping)));
    mirrors.variables().forEach(variable -> pieces.add(variable(variable)));
    return pieces;
  }

  void write(Step.ArrayPart step, long source) {
    List<CudaArrays.Part> parts = arrays.partsOf(step.handle());
    require(
        step.index() < parts.size() && parts.get(step.index()).size() == step.contents().size());
    arrays.write(parts.get(step.index()), source);
  }

  private Piece unmapped(int handle, long size) {
    return new Piece(
        size,
        target -> memory.whileMapped(handle, size, address -> download(target, address, size)),
        contents -> new Step.Physical(handle, contents));
  }

  private Piece unreadable(Ranges.Range mapping) {
    long address = mapping.address();
    return new Piece(
        mapping.size(),
        target -> memory.whileReadable(mapping, () -> download(target, address, mapping.size())),
        contents -> new Step.Write(address, contents));
  }

  private Piece variable(Ranges.Range mirror) {
    long size = mirror.size();
    return new Piece(
        size,
        target -> Native.copy(mirrors.locate(mirror.address(), size), target, size),
        contents -> new Step.Write(mirror.address(), contents));
  }

  private void download(long target, long address, long size) {
    check(driver.cuMemcpyDtoHAsync_v2(target, address, size, 0));
    check(driver.cuStreamSynchronize(0));
  }
}
