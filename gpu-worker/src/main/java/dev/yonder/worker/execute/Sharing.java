package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.CudaException.require;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_HANDLE;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_OPERATING_SYSTEM;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.control.DescriptorExchange;
import dev.yonder.protocol.control.DescriptorExchange.Item;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.journal.UnrecoverableException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Shares memory and events with the workers of the lease's other processes. What those do with them
 * is not in this stream, so nothing can recover it from then on. For the executing thread.
 */
final class Sharing implements Dispatcher.SharingCalls {
  private static final int HANDLE_FILE_DESCRIPTOR = 1;
  private static final int TICKET_BYTES = 64;
  private static final String REASON = "memory or an event is shared with another process";

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final DeviceMemory memory;
  private final Consumer<String> onUnprotected;
  private final long out;
  private @Nullable DescriptorExchange exchange;
  private boolean shared;

  Sharing(
      Arena arena,
      Driver driver,
      Handles handles,
      Reply reply,
      DeviceMemory memory,
      Machine.Journaling journaling) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.memory = memory;
    onUnprotected = journaling.onUnprotected();
    out = Native.allocate(arena, Long.BYTES);
  }

  /** Replies with the port and the key, and the start and size of the granules that it offers. */
  @Override
  public int yoExportRange(long address, long size) {
    List<Ranges.Range> mappings = memory.backing(address, size);
    List<Item> items = new ArrayList<>();
    try {
      for (Ranges.Range mapping : mappings) {
        check(driver.cuMemRetainAllocationHandle(out, mapping.address()));
        long physical = Native.getLong(out);
        try {
          items.add(export(physical, mapping.size()));
        } finally {
          driver.cuMemRelease(physical);
        }
      }
    } catch (CudaException e) {
      items.forEach(Item::close);
      throw e;
    }
    offer(items);
    reply.add(mappings.getFirst().address());
    reply.add(items.stream().mapToLong(Item::size).sum());
    return CUDA_SUCCESS;
  }

  @Override
  public int yoImportRange(long address, long size, long port, long keyHigh, long keyLow) {
    List<Item> items = fetch(port, keyHigh, keyLow);
    long mapped = 0;
    try {
      require(items.stream().mapToLong(Item::size).sum() == size);
      for (Item item : items) {
        check(
            driver.cuMemImportFromShareableHandle(out, item.descriptor(), HANDLE_FILE_DESCRIPTOR));
        memory.adopt(address + mapped, item.size(), Native.getLong(out));
        mapped += item.size();
      }
    } finally {
      items.forEach(Item::close);
      if (mapped > 0 && mapped < size) {
        memory.cuMemUnmap(address, mapped);
      }
    }
    return noteShared(CUDA_SUCCESS);
  }

  @Override
  public int yoExportPhysical(int handle) {
    offer(List.of(export(handles.real(handle), 0)));
    return CUDA_SUCCESS;
  }

  @Override
  public int yoImportPhysical(int handle, long port, long keyHigh, long keyLow) {
    List<Item> items = fetch(port, keyHigh, keyLow);
    try {
      return noteShared(
          driver.cuMemImportFromShareableHandle(
              handles.created(), items.getFirst().descriptor(), HANDLE_FILE_DESCRIPTOR));
    } finally {
      items.forEach(Item::close);
    }
  }

  @Override
  public int yoWithdraw(long keyHigh, long keyLow) {
    if (exchange != null) {
      exchange.withdraw(new UUID(keyHigh, keyLow));
    }
    return CUDA_SUCCESS;
  }

  @Override
  public int yoExportEvent(int event) {
    refuseReplay();
    reply.reserveSlots(TICKET_BYTES / Long.BYTES);
    return noteShared(driver.cuIpcGetEventHandle(reply.slot(0), handles.real(event)));
  }

  @Override
  public int yoImportEvent(int event, long ticket, int length) {
    refuseReplay();
    MemorySegment bytes = MemorySegment.ofAddress(ticket).reinterpret(TICKET_BYTES);
    return noteShared(driver.cuIpcOpenEventHandle(handles.created(), bytes));
  }

  private Item export(long physical, long size) {
    refuseReplay();
    check(driver.cuMemExportToShareableHandle(out, physical, HANDLE_FILE_DESCRIPTOR, 0));
    return new Item(Native.getInt(out), size);
  }

  private void offer(List<Item> items) {
    try {
      if (exchange == null) {
        exchange = DescriptorExchange.open();
      }
      UUID key = exchange.offer(items);
      reply.add(exchange.port());
      reply.add(key.getMostSignificantBits());
      reply.add(key.getLeastSignificantBits());
      noteShared(CUDA_SUCCESS);
    } catch (IOException e) {
      items.forEach(Item::close);
      System.err.println("cannot offer memory to other workers: " + e.getMessage());
      throw new CudaException(CUDA_ERROR_OPERATING_SYSTEM);
    }
  }

  private List<Item> fetch(long port, long keyHigh, long keyLow) {
    refuseReplay();
    try {
      return DescriptorExchange.fetch(port, new UUID(keyHigh, keyLow));
    } catch (IOException e) {
      System.err.println("cannot fetch another worker's memory: " + e.getMessage());
      throw new CudaException(CUDA_ERROR_INVALID_HANDLE);
    }
  }

  private void refuseReplay() {
    if (reply.wasGiven()) {
      throw new UnrecoverableException(REASON);
    }
  }

  private int noteShared(int result) {
    if (result == CUDA_SUCCESS && !shared) {
      shared = true;
      onUnprotected.accept(REASON);
    }
    return result;
  }
}
