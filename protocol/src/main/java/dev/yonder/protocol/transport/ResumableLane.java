package dev.yonder.protocol.transport;

import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A lane that outlasts its connections. With none, nothing arrives, and writes are only kept.
 *
 * <p>The last bytes that were written are kept. A peer can lack no more than a connection buffers,
 * so keeping more than that needs no acknowledgements. One thread at a time may {@link #detach} and
 * {@link #resume}.
 */
public final class ResumableLane implements Lane {
  private final KeptBytes kept;
  private final int capacity;
  private final Runnable onBreak;

  /** These two are taken in this order, and then this object's own lock. */
  private final Object writing = new Object();

  private final Object reading = new Object();

  private volatile @Nullable Lane readable;
  private volatile @Nullable Lane writable;
  private @Nullable Lane connection;
  private volatile boolean breakIsEnd;
  private volatile boolean closed;

  private volatile long received;
  private long sent;

  /**
   * @param ring memory that lasts as long as the lane
   * @param capacity its bytes: at least four times the longest write
   * @param onBreak hears that the connection has failed, and must not block
   */
  public ResumableLane(long ring, int capacity, Runnable onBreak) {
    this.kept = new KeptBytes(ring, capacity);
    this.capacity = capacity;
    this.onBreak = onBreak;
  }

  /** The bytes that have been read, over all connections. */
  public long received() {
    return received;
  }

  /** The peer has said that it is ending, so from now on a broken connection closes the lane. */
  public void expectEnd() {
    breakIsEnd = true;
  }

  /** Closes the connection, and waits until no thread uses it. */
  public void detach() {
    Lane old;
    synchronized (this) {
      old = connection;
      connection = null;
      readable = null;
      writable = null;
    }
    if (old != null) {
      old.close();
    }
    synchronized (writing) {
      synchronized (reading) {
        readable = null;
      }
    }
  }

  /** Whether all is kept that a peer lacks which has this many bytes. */
  public boolean canResume(long peerHas) {
    synchronized (writing) {
      return peerHas >= 0 && peerHas <= kept.end() && peerHas >= oldestResumable();
    }
  }

  /** After {@link #detach}. What the peer lacks goes with the next write, which may be empty. */
  public void resume(Lane next, long peerHas) {
    synchronized (writing) {
      sent = peerHas;
      synchronized (this) {
        connection = next;
        readable = next;
        writable = next;
        notifyAll();
      }
    }
  }

  @Override
  public int read(long address, int room) {
    synchronized (reading) {
      Lane lane = readable;
      if (lane == null) {
        requireOpen();
        return 0;
      }
      try {
        int count = lane.read(address, room);
        long total = received + count;
        received = total;
        return count;
      } catch (LaneClosedException e) {
        if (breakIsEnd) {
          close();
          throw e;
        }
        noteBreak(lane, true);
        return 0;
      }
    }
  }

  @Override
  public void awaitReadable(long timeoutNs) {
    synchronized (reading) {
      Lane lane = readable;
      if (lane != null) {
        lane.awaitReadable(timeoutNs);
        return;
      }
    }
    awaitConnection(timeoutNs, true);
  }

  @Override
  public void write(long first, int firstLength, long second, int secondLength) {
    send(first, firstLength, second, secondLength, false);
  }

  @Override
  public void lend(long first, int firstLength, long second, int secondLength) {
    send(first, firstLength, second, secondLength, true);
  }

  @Override
  public void reclaim(long address, long length) {
    synchronized (writing) {
      // Otherwise a peer may have been promised older bytes than it could ask for now.
      boolean upToDate = writable != null && sent == kept.end();
      kept.reclaim(address, length, upToDate ? oldestResumable() : 0);
    }
  }

  @Override
  public void close() {
    Lane old;
    synchronized (this) {
      closed = true;
      old = connection;
      readable = null;
      writable = null;
      notifyAll();
    }
    if (old != null) {
      old.close();
    }
  }

  private long oldestResumable() {
    return kept.end() - capacity / 4 * 3L;
  }

  private void send(long first, int firstLength, long second, int secondLength, boolean lent) {
    while (!tryWrite(first, firstLength, second, secondLength, lent)) {
      awaitConnection(TimeUnit.SECONDS.toNanos(1), false);
    }
  }

  /** False if there is no connection, and keeping more would push out what the peer may lack. */
  private boolean tryWrite(
      long first, int firstLength, long second, int secondLength, boolean lent) {
    long length = (long) firstLength + secondLength;
    synchronized (writing) {
      Lane lane = writable;
      boolean delivered = false;
      if (lane != null) {
        try {
          sendKept(lane);
          lane.write(first, firstLength, second, secondLength);
          delivered = true;
        } catch (LaneClosedException _) {
          // What has arrived can still be read, so the reader finds the end for itself.
          noteBreak(lane, false);
        }
      }
      if (!delivered) {
        requireOpen();
        // A write that failed may have been sent in part, so it is always kept.
        boolean untried = lane == null || sent < kept.end();
        if (untried && length > 0 && kept.end() - sent + length > capacity / 4) {
          return false;
        }
      }
      // This comes second, so that a reply does not wait for it.
      kept.copy(first, firstLength);
      if (lent) {
        kept.lend(second, secondLength);
      } else {
        kept.copy(second, secondLength);
      }
      sent = delivered ? kept.end() : sent;
      return true;
    }
  }

  private void sendKept(Lane lane) {
    while (sent < kept.end()) {
      sent += kept.writeSome(lane, sent);
    }
  }

  private void noteBreak(Lane lane, boolean whileReading) {
    synchronized (this) {
      if (!lane.equals(connection)) {
        return;
      }
      writable = null;
      readable = whileReading ? null : readable;
    }
    onBreak.run();
  }

  @SuppressWarnings("WaitNotInLoop") // Callers loop.
  private synchronized void awaitConnection(long timeoutNs, boolean toRead) {
    try {
      if (!closed && (toRead ? readable : writable) == null) {
        TimeUnit.NANOSECONDS.timedWait(this, timeoutNs);
      }
    } catch (InterruptedException _) {
      Thread.currentThread().interrupt();
      throw new LaneClosedException("the thread was interrupted");
    }
  }

  private void requireOpen() {
    if (closed) {
      throw new LaneClosedException("the connection was closed");
    }
  }
}
