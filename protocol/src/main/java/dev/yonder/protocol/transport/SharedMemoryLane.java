package dev.yonder.protocol.transport;

/** A lane over two rings in shared memory. While neither side sleeps it makes no system call. */
record SharedMemoryLane(SharedRing inbound, SharedRing outbound) implements Connection {
  @Override
  public int read(long address, int capacity) {
    return inbound.read(address, capacity);
  }

  @Override
  public void awaitReadable(long timeoutNs) {
    inbound.awaitReadable(timeoutNs);
  }

  @Override
  public void write(long first, int firstLength, long second, int secondLength) {
    outbound.put(first, firstLength);
    outbound.put(second, secondLength);
    outbound.publish();
  }

  @Override
  public void close() {
    inbound.close();
    outbound.close();
  }

  @Override
  public void release() {
    inbound.release();
    outbound.release();
  }
}
