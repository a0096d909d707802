package dev.yonder.worker;

import dev.yonder.protocol.control.ControlChannel.Received;
import dev.yonder.protocol.handshake.MalformedMessageException;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.journal.GrpcJournal;
import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.transport.Connection;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.protocol.transport.Peer;
import dev.yonder.protocol.transport.Transports;
import dev.yonder.worker.checkpoint.JournalCheckpoint;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.driver.StandardStreams;
import dev.yonder.worker.execute.AddressRange;
import dev.yonder.worker.execute.ModuleCache;
import dev.yonder.worker.execute.Origin;
import dev.yonder.worker.execute.Protection;
import dev.yonder.worker.execute.StreamExecutor;
import dev.yonder.worker.execute.Supervisor;
import dev.yonder.worker.execute.Takeover;
import dev.yonder.worker.journal.Cursor;
import dev.yonder.worker.journal.History;
import dev.yonder.worker.journal.Replay;
import dev.yonder.worker.journal.Retries;
import dev.yonder.worker.journal.SupersededException;
import dev.yonder.worker.journal.UnrecoverableException;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Takes the client or the standby's part that the node gives, and makes what will execute it. */
final class Attachment {
  private static final long SECOND_LANE_TIMEOUT_MS = 10_000;

  private final Arena arena = Arena.global();
  private final Gpu gpu;
  private final StandardStreams streams;
  private final Supervisor supervisor;
  private final Connections connections;
  private final BlockingQueue<Received> orders;
  private final CompletableFuture<Takeover> takeover = new CompletableFuture<>();

  Attachment(Gpu gpu, StandardStreams streams, Node node) {
    this.gpu = gpu;
    this.streams = streams;
    this.supervisor = node;
    this.connections = node.connections();
    this.orders = node.orders();
  }

  /** Null if it failed, which the supervisor has been told. */
  @Nullable StreamExecutor accept() throws InterruptedException {
    Received first = orders.take();
    Message order = first.message();
    if (order.type().equals("follow")) {
      return follow(order);
    }
    if (!attach(first, attach -> range(attach).reserve(gpu.driver()), _ -> {})) {
      return null;
    }
    return executor(order, order, takeover.isDone() ? origin(takeover.join().history()) : null);
  }

  private @Nullable StreamExecutor follow(Message order) {
    try {
      Journal journal = journal(order);
      // The first call is slow, and the program need not stand still for it.
      Retries.required(journal::open);
      HandedState state = new HandedState(order);
      Message handed = state.description();
      range(handed).reserve(gpu.driver());
      Cursor cut =
          new Cursor(
              handed.number("cut.calls"),
              handed.number("cut.call-frames"),
              handed.number("cut.side"),
              handed.number("cut.side-frames"));
      Replay replay =
          new Replay(arena, journal, handed.number("cut.index"), cut, connections.calls);
      StreamExecutor executor =
          executor(order, handed, new Origin(Optional.of(state), cut, replay));
      Thread.ofPlatform().daemon().name("promotion").start(() -> awaitPromotion(replay));
      return executor;
    } catch (IOException
        | MalformedMessageException
        | IllegalArgumentException
        | UnrecoverableException
        | SupersededException e) {
      supervisor.end(1, "cannot stand by: " + e.getMessage());
      return null;
    }
  }

  private void awaitPromotion(Replay replay) {
    try {
      boolean _ = attach(orders.take(), _ -> {}, replay::useJournal);
    } catch (InterruptedException _) {
      supervisor.end(1, "a thread was interrupted");
    }
  }

  /** Answers the client's two connections, and says whether that went well. */
  private boolean attach(Received first, Consumer<Message> prepare, Consumer<Journal> beforeFencing)
      throws InterruptedException {
    Message attach = first.message();
    Peer unanswered = new Peer(first.descriptor());
    try {
      prepare.accept(attach);
      Connection calls = Transports.accept(unanswered, attach, Message.of("attached"));
      Received second = orders.poll(SECOND_LANE_TIMEOUT_MS, TimeUnit.MILLISECONDS);
      if (second == null) {
        throw new LaneClosedException("it never opened its second lane");
      }
      unanswered = new Peer(second.descriptor());
      Takeover journaled =
          attach.find("journal.target").isPresent() ? takeOver(attach, beforeFencing) : null;
      Cursor end = journaled == null ? Cursor.START : journaled.history().end();
      connections.begin(calls, unanswered, second.message(), end);
      if (journaled != null) {
        takeover.complete(journaled);
      }
      return true;
    } catch (MalformedMessageException | IllegalArgumentException | UnrecoverableException e) {
      String reason = String.valueOf(e.getMessage());
      connections.refuseForGood(unanswered, new RefusedException(RefusalCode.BAD_REQUEST, reason));
    } catch (RefusedException e) {
      connections.refuseForGood(unanswered, e);
    } catch (LaneClosedException e) {
      supervisor.report(Message.of("disconnected"));
      supervisor.end(0, "the client went away while attaching: " + e.getMessage());
    } catch (SupersededException e) {
      supervisor.end(0, String.valueOf(e.getMessage()));
    }
    return false;
  }

  private static Takeover takeOver(Message attach, Consumer<Journal> beforeFencing) {
    Journal journal = journal(attach);
    beforeFencing.accept(journal);
    boolean resumed = attach.find("resume.calls").isPresent();
    return new Takeover(
        resumed ? History.open(journal) : History.empty(journal),
        resumed,
        resumed ? attach.number("resume.calls") : 0,
        resumed ? attach.number("resume.side") : 0,
        attach.find("idle.seconds").map(_ -> Duration.ofSeconds(attach.number("idle.seconds"))));
  }

  private Origin origin(History history) {
    Journal journal = history.journal();
    return new Origin(
        history.checkpoint().map(manifest -> new JournalCheckpoint(journal, manifest)),
        history.start(),
        new Replay(arena, journal, history.firstIndex(), history.start(), connections.calls));
  }

  private StreamExecutor executor(Message order, Message ranges, @Nullable Origin origin) {
    Protection protection =
        origin == null
            ? null
            : new Protection(
                origin,
                takeover,
                order.number("strict-replay") != 0,
                Duration.ofSeconds(order.number("checkpoint.seconds")));
    StreamExecutor executor =
        new StreamExecutor(
            arena,
            gpu,
            range(ranges),
            connections.calls,
            connections.side,
            streams,
            protection,
            supervisor,
            System::nanoTime);
    ModuleCache.of(order).ifPresent(executor::use);
    return executor;
  }

  private static AddressRange range(Message message) {
    return new AddressRange(
        message.number("range.base"), message.number("range.device"), message.number("range.host"));
  }

  private static Journal journal(Message order) {
    return GrpcJournal.connect(
        order.text("journal.target"),
        order.text("journal.key"),
        order.text("client"),
        order.number("epoch"));
  }
}
