package dev.yonder.protocol.transport;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.RefusalCode;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * A lane over several sockets, since one takes a whole core at each end. It is still one ordered
 * stream of bytes, so nothing above it can tell. The main socket carries records:
 *
 * <pre>
 *  0               4                8
 *  +---------------+----------------+--------------+
 *  | inline length | striped length | inline bytes |
 *  +---------------+----------------+--------------+
 * </pre>
 *
 * The striped bytes come after the inline ones. They are cut into equal slices, one for each of the
 * further streams, and as many threads move them between those sockets and the caller's memory.
 * Only a write's second buffer is striped, if it is large. A read that reaches striped bytes waits
 * for as many as it has room for, since their writer has begun to send them.
 *
 * <p>The client joins the streams when it first needs them, and with them one more socket for
 * receipts: a byte for every four striped records that were read. Those bound what a broken
 * connection can lose, whatever the sockets would buffer.
 */
final class StripedLane implements Connection {
  static final int LEAST_STRIPED_BYTES = 256 << 10;
  static final int MOST_STRIPED_BYTES = 1 << 20;
  static final int MOST_UNCONFIRMED_RECORDS = 24;
  private static final int RECORDS_PER_RECEIPT = 4;
  private static final int HEADER_BYTES = 8;
  private static final int BUFFER_BYTES = 64 << 10;
  private static final long SLEEP_NS = TimeUnit.SECONDS.toNanos(1);

  private final SocketLane main;
  private final int streams;
  private final String bundle;

  /** The streams and then the receipts' socket, as they join. Guarded by this object. */
  private final @Nullable SocketLane[] joining;

  /** The same, once all are there. */
  private volatile SocketLane[] joined = {};

  private volatile boolean failed;

  /** The reader's. */
  private final MemorySegment buffer = Arena.ofAuto().allocate(BUFFER_BYTES);

  private final Crew readers;
  private int start;
  private int end;
  private long inlineLeft;
  private int stripedLength;
  private int stripedRead;
  private long recordsRead;
  private long target;
  private int targetLength;

  /** The writer's. */
  private final MemorySegment header = Arena.ofAuto().allocate(HEADER_BYTES);

  private final Crew writers;
  private int unconfirmed;
  private long source;
  private int sourceLength;

  /** The bundle is a name by which streams that were meant for another connection are known. */
  StripedLane(SocketLane main, int streams, String bundle) {
    this.main = main;
    this.streams = streams;
    this.bundle = bundle;
    joining = new SocketLane[streams + 1];
    readers = new Crew("stripe-reader", streams, this::readSlice);
    writers = new Crew("stripe-writer", streams, this::writeSlice);
  }

  /** The lock makes a reader wait, to which the client may write as soon as it has the answer. */
  @Override
  public synchronized void join(Peer peer, Message request) {
    long index = request.number("join");
    if (!request.text("tcp.bundle").equals(bundle)
        || index < 0
        || index > streams
        || joining[(int) index] != null) {
      peer.refuse(RefusalCode.BAD_REQUEST.because("the lane does not expect stream " + index));
      return;
    }
    peer.answer(Message.of("attached"));
    joining[(int) index] = peer.lane();
    if (Arrays.stream(joining).allMatch(Objects::nonNull)) {
      joined = Arrays.stream(joining).map(Objects::requireNonNull).toArray(SocketLane[]::new);
    }
  }

  @Override
  public int read(long address, int capacity) {
    if (inlineLeft == 0 && stripedRead == stripedLength && !readHeader()) {
      return 0;
    }
    return inlineLeft > 0 ? readInline(address, capacity) : readStriped(address, capacity);
  }

  @Override
  public void awaitReadable(long timeoutNs) {
    boolean ready =
        inlineLeft > 0 ? end > start : stripedRead < stripedLength || end - start >= HEADER_BYTES;
    if (!ready) {
      main.awaitReadable(timeoutNs);
    }
  }

  @Override
  public void write(long first, int firstLength, long second, int secondLength) {
    int inline = firstLength;
    int done = 0;
    while (secondLength - done >= LEAST_STRIPED_BYTES && joined.length > 0) {
      awaitReceipts();
      source = second + done;
      sourceLength = Math.min(secondLength - done, MOST_STRIPED_BYTES);
      writeRecord(first, inline, 0, 0, sourceLength);
      run(writers);
      unconfirmed++;
      inline = 0;
      done += sourceLength;
    }
    if (inline > 0 || done < secondLength) {
      writeRecord(first, inline, second + done, secondLength - done, 0);
    }
  }

  @Override
  public synchronized void close() {
    main.close();
    for (SocketLane socket : joining) {
      if (socket != null) {
        socket.close();
      }
    }
  }

  @Override
  public synchronized void release() {
    readers.dismiss();
    writers.dismiss();
    main.release();
    for (SocketLane socket : joining) {
      if (socket != null) {
        socket.release();
      }
    }
  }

  private boolean readHeader() {
    if (end - start < HEADER_BYTES) {
      Native.copy(buffer.address() + start, buffer.address(), end - start);
      end -= start;
      start = 0;
      end += main.read(buffer.address() + end, BUFFER_BYTES - end);
      if (end < HEADER_BYTES) {
        return false;
      }
    }
    long inline = Integer.toUnsignedLong(Native.getInt(buffer.address() + start));
    int striped = Native.getInt(buffer.address() + start + 4);
    if (striped < 0
        || striped > MOST_STRIPED_BYTES
        || (striped == 0 ? inline == 0 : !hasJoined())) {
      close();
      throw new LaneClosedException("the other side sent an impossible record");
    }
    start += HEADER_BYTES;
    inlineLeft = inline;
    stripedLength = striped;
    stripedRead = 0;
    return true;
  }

  private synchronized boolean hasJoined() {
    return joined.length > 0;
  }

  private int readInline(long address, int capacity) {
    int count = (int) Math.min(capacity, inlineLeft);
    if (end > start) {
      count = Math.min(count, end - start);
      Native.copy(buffer.address() + start, address, count);
      start += count;
    } else {
      count = main.read(address, count);
    }
    inlineLeft -= count;
    return count;
  }

  private int readStriped(long address, int capacity) {
    target = address;
    targetLength = Math.min(capacity, stripedLength - stripedRead);
    run(readers);
    stripedRead += targetLength;
    if (stripedRead == stripedLength && ++recordsRead % RECORDS_PER_RECEIPT == 0) {
      joined[streams].offer(buffer.address(), 1);
    }
    return targetLength;
  }

  private void readSlice(int stream) {
    int from = Math.max(sliceStart(stripedLength, stream), stripedRead);
    int to = Math.min(sliceStart(stripedLength, stream + 1), stripedRead + targetLength);
    try {
      for (long startNs = System.nanoTime(); from < to; ) {
        int count = joined[stream].read(target + from - stripedRead, to - from);
        from += count;
        if (count == 0 && !Spinning.goesOn(startNs)) {
          joined[stream].awaitReadable(SLEEP_NS);
        }
      }
    } catch (LaneClosedException _) {
      fail();
    }
  }

  private void writeRecord(
      long first, int firstLength, long second, int secondLength, int striped) {
    Native.putInt(header.address(), firstLength + secondLength);
    Native.putInt(header.address() + 4, striped);
    main.write(header.address(), HEADER_BYTES, first, firstLength, second, secondLength);
  }

  private void writeSlice(int stream) {
    int from = sliceStart(sourceLength, stream);
    try {
      joined[stream].write(source + from, sliceStart(sourceLength, stream + 1) - from, 0, 0);
    } catch (LaneClosedException _) {
      fail();
    }
  }

  private void awaitReceipts() {
    while (unconfirmed >= MOST_UNCONFIRMED_RECORDS) {
      int count = joined[streams].read(header.address(), unconfirmed / RECORDS_PER_RECEIPT);
      unconfirmed -= count * RECORDS_PER_RECEIPT;
      if (count == 0) {
        joined[streams].awaitReadable(SLEEP_NS);
      }
    }
  }

  private int sliceStart(int length, int stream) {
    return (int) ((long) length * stream / streams);
  }

  private void run(Crew crew) {
    crew.run();
    if (failed) {
      throw new LaneClosedException("one of the connection's streams was closed");
    }
  }

  /** Closing wakes the rest of the crew. */
  private void fail() {
    failed = true;
    close();
  }
}
