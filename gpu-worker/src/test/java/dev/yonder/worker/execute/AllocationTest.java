package dev.yonder.worker.execute;

import static dev.yonder.worker.execute.TestWorker.GRANULE_BYTES;
import static dev.yonder.worker.execute.TestWorker.longs;
import static dev.yonder.worker.execute.TestWorker.oneThreadOf;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.sun.management.ThreadMXBean;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.worker.execute.Dispatcher.Numbers;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.lang.management.ManagementFactory;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The simulator allocates, so the hot path's driver functions are native ones that do nothing here.
 */
class AllocationTest {
  private static final int MODULE = 1;
  private static final int FUNCTION = 2;
  private static final int EVENT = 3;
  private static final int STEPS_IN_A_ROUND = 200;
  private static final int MOST_ROUNDS = 200;

  private static final List<String> HOT_CALLS =
      List.of(
          "cuLaunchKernel",
          "cuLaunchKernelEx",
          "cuEventCreate",
          "cuEventDestroy_v2",
          "cuEventRecord",
          "cuEventRecordWithFlags",
          "cuEventQuery",
          "cuEventSynchronize",
          "cuCtxRecordEvent",
          "cuStreamWaitEvent",
          "cuStreamQuery",
          "cuMemcpyAsync",
          "cuMemcpyHtoDAsync_v2",
          "cuMemcpyDtoHAsync_v2",
          "cuMemcpyDtoDAsync_v2",
          "cuMemsetD8Async");

  @Test
  void launchesEventsCopiesAndWaitsAllocateNothingOnceWarm(@TempDir Path folder) throws Exception {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    try (TestWorker worker = new TestWorker(idleDriver(folder))) {
      worker.succeed(Numbers.yoBack, worker.range.base(), GRANULE_BYTES);
      worker.succeed(Numbers.yoPin, worker.range.hostBase(), 4096);
      worker.loadStoreKernel(MODULE, FUNCTION);

      // Linking and compiling allocate, for as long as the JVM takes over them.
      long bytes = -1;
      for (int round = 0; round < MOST_ROUNDS && bytes != 0; round++) {
        long before = threads.getThreadAllocatedBytes(worker.threadId());
        assertThat(before).as("the JVM's count of the thread's bytes").isPositive();
        for (int step = 0; step < STEPS_IN_A_ROUND; step++) {
          step(worker);
        }
        bytes = threads.getThreadAllocatedBytes(worker.threadId()) - before;
        worker.dropAcknowledgements();
      }
      assertThat(bytes).as("bytes allocated in %d steps", STEPS_IN_A_ROUND).isZero();
    }
  }

  private static void step(TestWorker worker) {
    long device = worker.range.base();
    long pinned = worker.range.hostBase();
    worker.post(Numbers.yoLaunch, 0, oneThreadOf(FUNCTION), new byte[0], longs(device, 1));
    worker.post(Numbers.yoLaunch, 0, oneThreadOf(FUNCTION), new byte[72], longs(device, 1));
    worker.post(Numbers.yoUpload, device, 0, longs(1));
    worker.post(Numbers.yoUpload, device, 0, new byte[65 << 10]);
    worker.post(Numbers.yoHostWrite, pinned, longs(1));
    worker.post(Numbers.cuMemcpyAsync, device, pinned, 8, 0);
    worker.post(Numbers.cuMemcpyDtoDAsync_v2, device + 8, device, 8, 0);
    worker.post(Numbers.cuMemsetD8Async, device, 0, 8, 0);
    worker.post(Numbers.cuEventCreate, EVENT, 0);
    worker.post(Numbers.yoRecordEvent, EVENT, 0, 0, 0);
    worker.post(Numbers.cuStreamWaitEvent, 0, EVENT, 0);
    long delivery = worker.post(Numbers.yoDeliver, pinned, 8, 0);
    long wait = worker.request(Numbers.yoWaitEvent, EVENT, 0);
    worker.expect(Notice.DELIVERY, delivery);
    worker.expect(Notice.REPLY, wait);
    worker.post(Numbers.cuEventDestroy_v2, EVENT);
    worker.download(device, 8);
    worker.succeed(Numbers.yoWaitStream, 0, 1);
    worker.succeed(Numbers.yoWaitContext);
  }

  private static SymbolLookup idleDriver(Path folder) throws IOException, InterruptedException {
    StringBuilder source = new StringBuilder();
    HOT_CALLS.forEach(name -> source.append("extern \"C\" int " + name + "() { return 0; }\n"));
    source.append(
        """
        extern "C" int cuStreamWriteValue64_v2(void*, long* flag, long value, int) {
          *flag = value;
          return 0;
        }
        """);
    Path library = folder.resolve("idle.so");
    Process compiler =
        new ProcessBuilder(
                System.getenv().getOrDefault("CXX", "c++"),
                "-shared",
                "-fPIC",
                Files.writeString(folder.resolve("idle.cpp"), source).toString(),
                "-o",
                library.toString())
            .redirectErrorStream(true)
            .start();
    String messages = new String(compiler.getInputStream().readAllBytes(), UTF_8);
    assertThat(compiler.waitFor()).as(messages).isZero();
    return SymbolLookup.libraryLookup(library, Arena.global());
  }
}
