package dev.yonder.worker.execute;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;
import org.jspecify.annotations.Nullable;

/** The reply to the frame being executed: values of 8 bytes, and strings. For that thread. */
final class Reply {
  /** In place of a result: the handler will send the reply itself, later. */
  static final int DEFERRED = -1;

  private static final int TENSOR_MAP_ALIGNMENT = 128;

  private final NoticeWriter notices;
  private final long body;
  private int length;
  private long sequence;
  private Recollection.@Nullable Observation seen;

  Reply(Arena arena, NoticeWriter notices) {
    this.notices = notices;
    body = arena.allocate(CallFrame.MAX_PAYLOAD_BYTES, TENSOR_MAP_ALIGNMENT).address();
  }

  void begin(long sequence, Recollection.@Nullable Observation seen) {
    this.seen = seen;
    this.sequence = sequence;
    length = 0;
  }

  /** The number of the frame being executed. */
  long sequence() {
    return sequence;
  }

  /** Whether the client has had this reply, from an earlier worker. */
  boolean wasGiven() {
    return seen != null;
  }

  boolean wasFailure() {
    return seen != null && seen.result() != Results.CUDA_SUCCESS;
  }

  /** The reply's first value, as the client has it or will have it. */
  long firstValueGiven() {
    return seen != null ? seen.firstValue() : length == 0 ? 0 : Native.getLong(body);
  }

  /** Adds zeroed slots for the driver to write into. */
  void reserveSlots(int count) {
    Native.clear(extend(count * Long.BYTES), count * Long.BYTES);
  }

  long slot(int index) {
    return body + (long) index * Long.BYTES;
  }

  void add(long value) {
    Native.putLong(extend(Long.BYTES), value);
  }

  /** Adds a C string as its length, and then its bytes. */
  void addString(long address) {
    addBytes(address, address == 0 ? 0 : Native.stringLength(address));
  }

  /** Adds their count, and then the bytes. */
  void addBytes(long address, int count) {
    add(count);
    Native.copy(address, extend(count), count);
  }

  /** Adds the size of something that may not fit one reply, and its bytes from the offset on. */
  void addPiece(long address, long size, long offset) {
    CudaException.require(offset >= 0 && offset <= size);
    add(size);
    addBytes(address + offset, (int) Math.min(size - offset, CallFrame.MAX_PAYLOAD_BYTES / 2));
  }

  void send(int result) {
    notices.add(Notice.REPLY, sequence, result, body, length);
    notices.flush();
  }

  private long extend(int count) {
    if (count > CallFrame.MAX_PAYLOAD_BYTES - length) {
      length = 0;
      throw new CudaException(Results.CUDA_ERROR_OUT_OF_MEMORY);
    }
    length += count;
    return body + length - count;
  }
}
