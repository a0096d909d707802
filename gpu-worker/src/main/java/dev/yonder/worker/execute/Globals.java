package dev.yonder.worker.execute;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Results;
import dev.yonder.worker.journal.UnrecoverableException;
import java.util.function.Consumer;

/**
 * The module globals whose addresses the program has. The driver chooses those, so a later worker
 * has others, and translates copies. For the executing thread.
 */
final class Globals implements Dispatcher.GlobalsCalls {
  private record Global(long address, long size, long actual, int owner) implements Ranges.Range {}

  private final Handles handles;
  private final Consumer<String> onUnprotected;
  private final Ranges<Global> globals = new Ranges<>();

  Globals(Handles handles, Consumer<String> onUnprotected) {
    this.handles = handles;
    this.onUnprotected = onUnprotected;
  }

  /** Admits the global whose address and size are in the reply, while its owner lives. */
  void add(Reply reply, int owner) {
    long actual = Native.getLong(reply.slot(0));
    Global global =
        new Global(reply.firstValueGiven(), Native.getLong(reply.slot(1)), actual, owner);
    Global known = globals.firstOverlapping(global.address, global.size);
    if (known == null && global.size > 0) {
      globals.add(global);
      handles.whenForgotten(owner, () -> globals.remove(global));
    } else if (known != null && known.actual - known.address != actual - global.address) {
      throw new UnrecoverableException("a module's global has the address that another had before");
    }
  }

  /** Where the range is in this worker. */
  long translate(long address, long size) {
    Global global = find(address, size);
    return global.actual + address - global.address;
  }

  @Override
  public int yoGlobalReachedKernel(long address) {
    Global global = find(address, 1);
    String problem =
        "the address of a module's global (0x%x) was given to the device".formatted(address);
    if (global.actual != global.address) {
      throw new UnrecoverableException(problem + ", and the new worker has it elsewhere");
    }
    // So that a checkpoint keeps this frame with the module.
    handles.require(global.owner, handles.kindOf(global.owner));
    onUnprotected.accept(problem);
    return Results.CUDA_SUCCESS;
  }

  private Global find(long address, long size) {
    Global global = globals.holding(address, size);
    if (global == null) {
      throw new CudaException(Results.CUDA_ERROR_INVALID_VALUE);
    }
    return global;
  }
}
