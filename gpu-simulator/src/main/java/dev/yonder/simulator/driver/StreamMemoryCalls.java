package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.work.MemoryBatch;
import java.util.ArrayList;
import java.util.List;

/** Batches of stream memory operations. An item is: 0 type, 8 address, 16 value, 24 flags. */
final class StreamMemoryCalls {
  static final long ITEM_BYTES = 48;

  private static final int MAX_ITEMS = 256;

  private final Context context;

  StreamMemoryCalls(Context context) {
    this.context = context;
  }

  @DriverCall
  void cuStreamBatchMemOp_v2(long stream, int count, long items, int flags) {
    context.submit(stream, read(context, count, items, flags));
  }

  static MemoryBatch read(Context context, int count, long array, int flags) {
    requireValid(count > 0 && count <= MAX_ITEMS && flags == 0);
    List<MemoryBatch.Item> items = new ArrayList<>();
    for (long at = array; at < array + count * ITEM_BYTES; at += ITEM_BYTES) {
      MemoryBatch.Item item =
          new MemoryBatch.Item(
              Host.getInt(at), Host.getLong(at + 8), Host.getLong(at + 16), Host.getInt(at + 24));
      if (item.bytes() != 0) {
        requireValid(
            item.address() % item.bytes() == 0
                && item.flags() >= 0
                && item.flags() <= (item.isWait() ? 3 : 1));
        new Transfers(context).device(item.address(), item.bytes(), !item.isWait());
      }
      items.add(item);
    }
    return new MemoryBatch(items);
  }

  static void write(List<MemoryBatch.Item> items, long array) {
    long at = array;
    for (MemoryBatch.Item item : items) {
      Host.setInt(at, item.type());
      Host.setLong(at + 8, item.address());
      Host.setLong(at + 16, item.value());
      Host.setInt(at + 24, item.flags());
      at += ITEM_BYTES;
    }
  }
}
