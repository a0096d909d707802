package dev.yonder.simulator.work;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import java.lang.foreign.MemorySegment;
import java.util.List;
import java.util.concurrent.locks.LockSupport;

/** Stream memory operations, in order. Each has the fields of a CUstreamBatchMemOpParams. */
public record MemoryBatch(List<Item> items) implements Operation {
  public static final int NODE_TYPE = 12;

  private static final long POLL_NS = 50_000;

  /** A wait or a write of a word. A barrier has no bytes, since every operation here is one. */
  public record Item(int type, long address, long value, int flags) {
    public int bytes() {
      return switch (type) {
        case 1, 2 -> Integer.BYTES;
        case 4, 5 -> Long.BYTES;
        case 6 -> 0;
        case 3 -> throw DriverException.unsupported("flushing remote writes");
        default -> throw new DriverException(Result.INVALID_VALUE);
      };
    }

    public boolean isWait() {
      return type == 1 || type == 4;
    }

    private boolean isMet(MemorySegment word) {
      int unused = Long.SIZE - Byte.SIZE * bytes();
      long found =
          unused == 0
              ? (long) JAVA_LONG.varHandle().getAcquire(word, 0L)
              : (int) JAVA_INT.varHandle().getAcquire(word, 0L);
      long combined =
          switch (flags) {
                case 0, 1 -> found - value;
                case 2 -> found & value;
                default -> ~(found | value);
              }
              << unused;
      return flags == 0 ? combined >= 0 : (combined == 0) == (flags == 1);
    }
  }

  @Override
  public int nodeType() {
    return NODE_TYPE;
  }

  @Override
  public void run(Device device) {
    items.stream().filter(item -> item.bytes() != 0).forEach(item -> run(device, item));
  }

  private static void run(Device device, Item item) {
    MemorySegment word =
        new Buffer.OnDevice(item.address)
            .pieces(device.space(), item.bytes(), !item.isWait())
            .getFirst();
    if (item.isWait()) {
      while (!item.isMet(word) && !device.isStopped()) {
        LockSupport.parkNanos(POLL_NS);
      }
    } else if (item.bytes() == Long.BYTES) {
      JAVA_LONG.varHandle().setRelease(word, 0L, item.value);
    } else {
      JAVA_INT.varHandle().setRelease(word, 0L, (int) item.value);
    }
  }
}
