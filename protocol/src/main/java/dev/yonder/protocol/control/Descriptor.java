package dev.yonder.protocol.control;

import java.io.IOException;
import java.nio.channels.ClosedChannelException;

/**
 * An owned file descriptor. Thread-safe: it is closed only once no call is using it, so that no
 * call can reach another file that has been given the same number.
 */
final class Descriptor {
  /** A call on the descriptor's number. */
  interface Use {
    int apply(int number) throws IOException;
  }

  private final int number;
  private int users;
  private boolean closed;

  Descriptor(int number) {
    this.number = number;
  }

  /** A new stream socket, which programs that this process starts do not inherit. */
  static Descriptor socket(int family) throws IOException {
    return new Descriptor(Libc.call("socket", family, Libc.SOCK_STREAM | Libc.SOCK_CLOEXEC, 0));
  }

  int use(Use use) throws IOException {
    enter();
    try {
      return use.apply(number);
    } finally {
      leave();
    }
  }

  /** Ends the socket for every process that holds it, which also wakes blocked calls. */
  synchronized void shutDownAndClose() {
    if (!closed) {
      Libc.release("shutdown", number, Libc.SHUT_RDWR);
      close();
    }
  }

  /** Gives up this process's copy, and leaves the socket open for any other that has one. */
  synchronized void close() {
    if (!closed) {
      closed = true;
      releaseIfUnused();
    }
  }

  synchronized boolean isClosed() {
    return closed;
  }

  private synchronized void enter() throws ClosedChannelException {
    if (closed) {
      throw new ClosedChannelException();
    }
    users++;
  }

  private synchronized void leave() {
    users--;
    releaseIfUnused();
  }

  private void releaseIfUnused() {
    if (closed && users == 0) {
      Libc.release("close", number);
    }
  }
}
