package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.Results.CUDA_ERROR_ILLEGAL_ADDRESS;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_NOT_READY;
import static dev.yonder.worker.execute.TestWorker.GRANULE_BYTES;
import static dev.yonder.worker.execute.TestWorker.longs;
import static dev.yonder.worker.execute.TestWorker.oneThreadOf;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.protocol.stream.Notice;
import dev.yonder.worker.execute.Dispatcher.Numbers;
import dev.yonder.worker.execute.TestWorker.Received;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class WaitsTest {
  private static final int STREAM = 1;
  private static final int EVENT = 2;
  private static final int MODULE = 3;
  private static final int FUNCTION = 4;
  private static final int NON_BLOCKING = 1;

  @AutoClose private final TestWorker worker = new TestWorker();

  @Test
  void waitsDoNotBlockLaterFrames() {
    long device = worker.range.base();
    worker.succeed(Numbers.yoBack, device, GRANULE_BYTES);
    Received callback = holdStreamBeforeEvent();
    long stream = worker.request(Numbers.yoWaitStream, STREAM, 0);
    long event = worker.request(Numbers.yoWaitEvent, EVENT, 0);
    long context = worker.request(Numbers.yoWaitContext);

    worker.post(Numbers.yoUpload, device, 0, longs(5));
    assertThat(worker.download(device, 8)).isEqualTo(longs(5));
    assertThat(worker.await(Numbers.yoWaitStream, STREAM, 1)).isEqualTo(CUDA_ERROR_NOT_READY);

    worker.answer(callback);
    assertThat(new Received[] {worker.next(), worker.next(), worker.next()})
        .allMatch(reply -> reply.notice() == Notice.REPLY && reply.value() == 0)
        .extracting(Received::subject)
        .containsExactlyInAnyOrder(stream, event, context);
  }

  @Test
  void aWaitIsForTheRecordBeforeItWhateverBecomesOfTheEvent() {
    Received callback = holdStreamBeforeEvent();
    long wait = worker.request(Numbers.yoWaitEvent, EVENT, 0);

    worker.succeed(Numbers.yoRecordEvent, EVENT, 0, 0, 0);
    worker.succeed(Numbers.yoWaitEvent, EVENT, 0);
    worker.succeed(Numbers.cuEventDestroy_v2, EVENT);

    worker.answer(callback);
    assertThat(worker.expect(Notice.REPLY, wait).value()).isZero();
  }

  @Test
  void whatAKernelWroteToExposedMemoryComesBeforeTheWaitsReply() {
    long pinned = worker.range.hostBase();
    worker.loadStoreKernel(MODULE, FUNCTION);
    worker.succeed(Numbers.yoPin, pinned, 4096);
    worker.succeed(Numbers.yoExpose, pinned);
    worker.post(Numbers.yoLaunch, 0, oneThreadOf(FUNCTION), new byte[0], longs(pinned + 72, -1));
    long wait = worker.request(Numbers.yoWaitStream, 0, 0);

    assertThat(worker.expect(Notice.PATCH, 0).body())
        .isEqualTo(longs(pinned + 64, 0xff00, 0, -1, 0, 0, 0, 0, 0, 0));
    assertThat(worker.expect(Notice.REPLY, wait).value()).isZero();
  }

  @Test
  void aKernelsFaultEndsTheWaitWithItsCode() {
    worker.loadStoreKernel(MODULE, FUNCTION);
    worker.post(Numbers.yoLaunch, 0, oneThreadOf(FUNCTION), new byte[0], longs(0, 1));
    assertThat(worker.await(Numbers.yoWaitContext)).isEqualTo(CUDA_ERROR_ILLEGAL_ADDRESS);
  }

  /** The stream, and the event on it, stay unfinished until the callback is answered. */
  private Received holdStreamBeforeEvent() {
    worker.succeed(Numbers.cuStreamCreateWithPriority, STREAM, NON_BLOCKING, 0);
    worker.succeed(Numbers.cuEventCreate, EVENT, 0);
    worker.post(Numbers.yoCallback, 99, STREAM);
    worker.post(Numbers.yoRecordEvent, EVENT, 0, STREAM, 0);
    Received callback = worker.next();
    assertThat(callback.notice()).isEqualTo(Notice.CALLBACK);
    assertThat(callback.value()).isEqualTo(99);
    return callback;
  }
}
