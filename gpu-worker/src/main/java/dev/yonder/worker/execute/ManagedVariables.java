package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;

/** Makes managed variables the mirrors of the client's copies. For the executing thread. */
final class ManagedVariables implements Dispatcher.ManagedVariablesCalls {
  private static final int ATTRIBUTE_IS_MANAGED = 8;

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final Mirrors mirrors;
  private final long out;

  ManagedVariables(Arena arena, Driver driver, Handles handles, Reply reply, Mirrors mirrors) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.mirrors = mirrors;
    out = Native.allocate(arena, Long.BYTES);
  }

  @Override
  public int yoIsManaged(long address, long size) {
    reply.add(isManaged(address) ? 1 : 0);
    return CUDA_SUCCESS;
  }

  @Override
  public int yoShareVariable(int owner, long name, long address, long size) {
    Kind kind = handles.kind(owner) == Kind.MODULE ? Kind.MODULE : Kind.LIBRARY;
    handles.require(owner, kind);
    // This process is about to read it.
    require(isManaged(address));
    mirrors.addVariable(name, size, address, !reply.wasGiven());
    handles.whenForgotten(owner, () -> mirrors.removeVariable(name));
    return CUDA_SUCCESS;
  }

  private boolean isManaged(long address) {
    Native.putLong(out, 0);
    return driver.cuPointerGetAttribute(out, ATTRIBUTE_IS_MANAGED, address) == CUDA_SUCCESS
        && Native.getLong(out) != 0;
  }
}
