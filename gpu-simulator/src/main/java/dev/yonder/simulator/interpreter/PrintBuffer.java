package dev.yonder.simulator.interpreter;

import java.util.ArrayDeque;
import java.util.Deque;

/**
 * What kernels have printed, until a synchronizing call writes it out. As in NVIDIA's driver, the
 * oldest messages are lost when it overflows. Safe for any thread.
 */
public final class PrintBuffer {
  static final int CAPACITY_BYTES = 8 << 20;

  enum Channel {
    STDOUT,
    STDERR
  }

  interface Sink {
    void write(Channel channel, byte[] message);
  }

  @SuppressWarnings("ArrayRecordComponent") // It is never compared.
  private record Message(Channel channel, byte[] bytes) {}

  private final Sink sink;
  private final Deque<Message> messages = new ArrayDeque<>();
  private long heldBytes;

  /** Writes to the process's C streams. */
  public PrintBuffer() {
    this((channel, message) -> Stdio.write(channel, message));
  }

  PrintBuffer(Sink sink) {
    this.sink = sink;
  }

  public synchronized void flush() {
    for (Message message; (message = messages.poll()) != null; ) {
      sink.write(message.channel(), message.bytes());
    }
    heldBytes = 0;
  }

  synchronized void add(Channel channel, byte[] message) {
    if (message.length == 0) {
      return;
    }
    messages.add(new Message(channel, message));
    heldBytes += message.length;
    while (heldBytes > CAPACITY_BYTES) {
      heldBytes -= messages.remove().bytes().length;
    }
  }
}
