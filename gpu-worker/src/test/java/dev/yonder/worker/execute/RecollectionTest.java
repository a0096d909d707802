package dev.yonder.worker.execute;

import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.SideCall;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class RecollectionTest {
  private static final long UNANSWERED = 7;
  private static final long ANSWERED = 8;

  private final Recollection recollection =
      new Recollection(new Mirrors(Arena.global(), null, null, null), 0, _ -> {});
  private final FutureTask<Boolean> hostFunction =
      new FutureTask<>(
          () -> {
            recollection.arrive(UNANSWERED);
            return recollection.answer(UNANSWERED);
          });

  RecollectionTest() {
    recollection.open();
  }

  @Test
  void anUnansweredCallbackIsAskedForOnlyOnceTheReplayHasCaughtUp() throws Exception {
    add(SideCall.OBSERVED, Notice.CALLBACK.code(), 1, UNANSWERED, /* stamp */ 2, 0);
    add(SideCall.OBSERVED, Notice.PATCH.code(), 0, 0, /* stamp */ 5, 0);
    recollection.close();

    Thread thread = Thread.ofPlatform().daemon().start(hostFunction);
    while (!hostFunction.isDone() && thread.getState() != Thread.State.TIMED_WAITING) {
      Thread.yield();
    }
    assertThat(recollection.allows(5)).isTrue();
    assertThat(hostFunction).isNotDone();

    assertThat(recollection.allows(6)).isTrue();
    assertThat(hostFunction.get()).isFalse();
  }

  @Test
  void itGivesWayToAnAnsweredOneThatTheDriverRunsOnTheSameThread() throws Exception {
    add(SideCall.ANSWER, 1, ANSWERED, /* stamp */ 3, 0);
    add(SideCall.OBSERVED, Notice.PATCH.code(), 0, 0, /* stamp */ 5, 0);
    recollection.close();

    Thread.ofPlatform().daemon().start(hostFunction);
    while (!hostFunction.isDone()) {
      assertThat(recollection.allows(4)).isFalse();
      Thread.sleep(10);
    }

    assertThat(hostFunction.get()).isFalse();
    assertThat(recollection.answer(ANSWERED)).isTrue();
  }

  @Test
  void itGivesWayToADriverCallThatWaitsForIt() throws Exception {
    add(SideCall.OBSERVED, Notice.PATCH.code(), 0, 0, /* stamp */ 5, 0);
    recollection.close();

    hostFunction.run();

    assertThat(hostFunction.get()).isFalse();
  }

  private void add(int call, long... slots) {
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocate(JAVA_LONG, 2 + slots.length);
      bytes.set(JAVA_LONG, 0, bytes.byteSize() | (long) call << 32);
      MemorySegment.copy(slots, 0, bytes, JAVA_LONG, CallFrame.HEADER_BYTES, slots.length);
      CallFrame frame = new CallFrame();
      frame.wrap(bytes.address());
      recollection.add(frame);
    }
  }
}
