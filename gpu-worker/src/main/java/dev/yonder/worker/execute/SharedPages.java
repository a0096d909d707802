package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_NOT_SUPPORTED;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_OPERATING_SYSTEM;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.control.DescriptorExchange;
import dev.yonder.protocol.control.SharedFile;
import dev.yonder.worker.driver.Driver;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Pinned memory that a client on this machine maps too, so that nothing need travel for it. It lies
 * in one sparse file, as large as the client's range of host addresses. What the client writes
 * there is in no frame, so a journaled stream cannot have it. The worker hands these bytes only to
 * the device, and never takes them for lengths or addresses. For the executing thread.
 */
final class SharedPages implements Dispatcher.SharedPagesCalls {
  private static final int PAGE_BYTES = 4096;

  private record Offer(SharedFile file, long port, String key) {}

  private final Driver driver;
  private final AddressRange range;
  private final Mirrors mirrors;
  private final Reply reply;
  private final boolean journaled;
  private @Nullable Offer offer;

  SharedPages(
      Driver driver,
      AddressRange range,
      Mirrors mirrors,
      Reply reply,
      Machine.Journaling journaling) {
    this.driver = driver;
    this.range = range;
    this.mirrors = mirrors;
    this.reply = reply;
    this.journaled = journaling.enabled();
  }

  /** Replies with the port and the key by which a {@link DescriptorExchange} gives the file. */
  @Override
  public int yoSharePages() {
    if (journaled) {
      return CUDA_ERROR_NOT_SUPPORTED;
    }
    try (Arena arena = Arena.ofConfined()) {
      if (offer == null) {
        offer = makeOffer();
      }
      reply.add(offer.port);
      reply.addString(arena.allocateFrom(offer.key).address());
      return CUDA_SUCCESS;
    } catch (IOException _) {
      return CUDA_ERROR_OPERATING_SYSTEM;
    }
  }

  @Override
  public int yoPinShared(long address, long size) {
    return offer == null ? CUDA_ERROR_INVALID_VALUE : mirrors.pin(address, size, offer.file);
  }

  private Offer makeOffer() throws IOException {
    SharedFile file = SharedFile.create("yonder-pinned", range.hostBytes());
    try {
      requirePinnable(file);
      DescriptorExchange exchange = DescriptorExchange.open();
      var item = new DescriptorExchange.Item(file.descriptor(), range.hostBytes());
      return new Offer(file, exchange.port(), exchange.offer(List.of(item)).toString());
    } catch (IOException | RuntimeException e) {
      file.close();
      throw e;
    }
  }

  /** A client decides once for all its memory, so it must learn now if the driver refuses. */
  private void requirePinnable(SharedFile file) throws IOException {
    long page = file.map(0, 0, PAGE_BYTES);
    try {
      check(driver.cuMemHostRegister_v2(page, PAGE_BYTES, Mirrors.REGISTER_PORTABLE_AND_MAPPED));
      check(driver.cuMemHostUnregister(page));
    } finally {
      SharedFile.unmap(page, PAGE_BYTES);
    }
  }
}
