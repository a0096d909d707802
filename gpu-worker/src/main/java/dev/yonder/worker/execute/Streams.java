package dev.yonder.worker.execute;

import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Gpu;

/** The work and settings of streams that need more than a row. For the executing thread. */
final class Streams implements Dispatcher.StreamsCalls {
  private final Driver driver;
  private final long context;
  private final Handles handles;
  private final Attributes attributes;
  private final MemoryOperations operations;

  Streams(Gpu gpu, Handles handles, Attributes attributes, MemoryOperations operations) {
    this.driver = gpu.driver();
    this.context = gpu.context();
    this.handles = handles;
    this.attributes = attributes;
    this.operations = operations;
  }

  @Override
  public int yoRecordContextEvent(int event) {
    handles.setAge(event, 0);
    return driver.cuCtxRecordEvent(context, handles.real(event));
  }

  @Override
  public int yoContextWaitEvent(int event) {
    return driver.cuCtxWaitEvent(context, handles.real(event));
  }

  @Override
  public int cuStreamSetAttribute(int stream, int attribute, long value, int length) {
    return driver.cuStreamSetAttribute(
        handles.real(stream), attribute, attributes.value(attribute, value));
  }

  @Override
  public int yoMemoryOperations(int stream, long batch, int length) {
    return driver.cuStreamBatchMemOp_v2(
        handles.real(stream),
        length / MemoryOperations.BYTES,
        operations.translate(batch, length),
        0);
  }
}
