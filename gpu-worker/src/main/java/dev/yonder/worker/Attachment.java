package dev.yonder.worker;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.protocol.control.ControlChannel.Received;
import dev.yonder.protocol.handshake.MalformedMessageException;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.journal.GrpcJournal;
import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.protocol.transport.SocketLane;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.execute.AddressRange;
import dev.yonder.worker.execute.Protection;
import dev.yonder.worker.execute.StreamExecutor;
import dev.yonder.worker.execute.Supervisor;
import dev.yonder.worker.journal.History;
import dev.yonder.worker.journal.SupersededException;
import dev.yonder.worker.journal.UnrecoverableException;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Answers a client's two connections, and makes what will execute its stream. */
final class Attachment {
  private static final long SECOND_LANE_TIMEOUT_MS = 10_000;

  private final Arena arena = Arena.global();
  private final Gpu gpu;
  private final int outputFile;
  private final Supervisor supervisor;

  Attachment(Gpu gpu, int outputFile, Supervisor supervisor) {
    this.gpu = gpu;
    this.outputFile = outputFile;
    this.supervisor = supervisor;
  }

  /** Null if it failed, which the supervisor has been told. */
  @Nullable StreamExecutor accept(BlockingQueue<Received> connections) throws InterruptedException {
    Received first = connections.take();
    Message attach = first.message();
    Lane calls = new SocketLane(arena, first.descriptor());
    Lane unanswered = calls;
    try {
      try {
        AddressRange range =
            new AddressRange(
                attach.number("range.base"),
                attach.number("range.device"),
                attach.number("range.host"));
        range.reserve(gpu.driver());
        answer(calls, Message.of("attached"));

        Received second = connections.poll(SECOND_LANE_TIMEOUT_MS, TimeUnit.MILLISECONDS);
        if (second == null) {
          throw new LaneClosedException("it never opened its second lane");
        }
        Lane side = new SocketLane(arena, second.descriptor());
        unanswered = side;
        Protection protection = attach.find("journal.target").isPresent() ? protect(attach) : null;
        answer(side, attached(protection));
        return new StreamExecutor(
            arena, gpu, range, calls, side, outputFile, protection, supervisor, System::nanoTime);
      } catch (MalformedMessageException | IllegalArgumentException | UnrecoverableException e) {
        String reason = String.valueOf(e.getMessage());
        answer(unanswered, RefusalCode.BAD_REQUEST.because(reason));
        supervisor.report(Message.of("goodbye"));
        supervisor.end(1, reason);
      }
    } catch (LaneClosedException e) {
      supervisor.report(Message.of("disconnected"));
      supervisor.end(0, "the client went away while attaching: " + e.getMessage());
    } catch (SupersededException e) {
      supervisor.end(0, String.valueOf(e.getMessage()));
    }
    return null;
  }

  private static Protection protect(Message attach) {
    Journal journal =
        GrpcJournal.connect(
            attach.text("journal.target"),
            attach.text("journal.key"),
            attach.text("client"),
            attach.number("epoch"));
    boolean resumed = attach.find("resume.calls").isPresent();
    return new Protection(
        resumed ? History.open(journal) : History.empty(journal),
        resumed,
        resumed ? attach.number("resume.calls") : 0,
        resumed ? attach.number("resume.side") : 0,
        resumed ? attach.number("resume.output") : 0,
        attach.number("strict-replay") != 0,
        Duration.ofSeconds(attach.number("checkpoint.seconds")));
  }

  private static Message attached(@Nullable Protection protection) {
    Message attached = Message.of("attached");
    return protection == null
        ? attached
        : attached
            .with("journal.calls", protection.history().end().calls())
            .with("journal.side", protection.history().end().side());
  }

  private static void answer(Lane lane, Message message) {
    byte[] bytes = message.encode();
    try (Arena arena = Arena.ofConfined()) {
      lane.write(arena.allocateFrom(JAVA_BYTE, bytes).address(), bytes.length, 0, 0);
    }
  }
}
