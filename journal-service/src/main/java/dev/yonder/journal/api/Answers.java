package dev.yonder.journal.api;

import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.JournalException.Kind;
import dev.yonder.protocol.journal.JournalWire;
import io.grpc.stub.StreamObserver;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.Timer;
import java.io.IOException;
import java.util.Locale;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Answers a call with its result or its failure, and times it. Thread-safe. */
final class Answers {
  private static final Logger LOG = LoggerFactory.getLogger(Answers.class);

  interface Work<A> {
    A run() throws JournalException, IOException;
  }

  private final MeterRegistry meters;

  Answers(MeterRegistry meters) {
    this.meters = meters;
  }

  /** The answer's bytes have been copied when this returns. */
  <A> void give(String call, StreamObserver<A> caller, Work<A> work) {
    Timer.Sample sample = Timer.start(meters);
    A answer;
    try {
      answer = work.run();
    } catch (JournalException e) {
      refuse(call, sample, caller, e);
      return;
    } catch (IOException e) {
      refuse(call, sample, caller, new JournalException(Kind.UNAVAILABLE, "its store: " + e));
      return;
    }
    sample.stop(timer(call, "ok"));
    caller.onNext(answer);
    caller.onCompleted();
  }

  private void refuse(
      String call, Timer.Sample sample, StreamObserver<?> caller, JournalException failure) {
    if (failure.kind() == Kind.INVALID || failure.kind() == Kind.UNAVAILABLE) {
      LOG.warn("{} failed: {}", call, failure.getMessage());
    }
    sample.stop(timer(call, failure.kind().name().toLowerCase(Locale.ROOT)));
    caller.onError(JournalWire.statusOf(failure).asRuntimeException());
  }

  private Timer timer(String call, String result) {
    return meters.timer("yonder.journal.calls", "call", call, "result", result);
  }
}
