package dev.yonder.worker.execute;

import static dev.yonder.worker.execute.TestWorker.longs;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.SideCall;
import dev.yonder.worker.execute.Dispatcher.Numbers;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A stream that breaks the protocol is ended, and both the client and the node are told why. */
class EndingTest {
  @AutoClose private final TestWorker worker = new TestWorker();

  @Test
  void anUnknownCall() {
    worker.post(0xffff);
    assertEndsWith("unknown call number 65535");
  }

  @Test
  void anOversizedFrameBeforeItsBodyComes() {
    worker.sendBytes(longs(1L << 30, 1));
    assertEndsWith("a frame claims 1073741824 bytes");
  }

  @Test
  void aTailLongerThanItsFrame() {
    worker.post(Numbers.yoUpload, worker.range.base(), 0, 4096);
    assertEndsWith("claims an argument of 4096 bytes");
  }

  @Test
  void aNewHandleThatIsTaken() {
    worker.succeed(Numbers.cuEventCreate, 5, 0);
    worker.post(Numbers.cuEventCreate, 5, 0);
    assertEndsWith("handle 5 is taken or out of range");
  }

  @Test
  void anAnswerThatNothingAskedFor() {
    worker.sendOnSideLane(SideCall.ANSWER, 77, 1, 0, longs());
    assertEndsWith("request 77 is not open");
  }

  @Test
  void anAnswerThatWritesOutsidePinnedMemory() {
    worker.sendOnSideLane(SideCall.ANSWER, 1L, 8L << 40, 0L, longs(1));
    assertEndsWith("writes outside pinned memory");
  }

  @Test
  void aClientThatGoesAwayIsNoError() {
    worker.succeed(Numbers.yoWaitContext);
    worker.disconnect();
    assertThat(worker.awaitEnd().status()).isZero();
  }

  private void assertEndsWith(String reason) {
    assertThat(new String(worker.expect(Notice.FATAL, 0).body(), UTF_8)).contains(reason);
    assertThat(worker.awaitEnd().status()).isOne();
    assertThat(worker.awaitEnd().reason()).contains(reason);
  }
}
