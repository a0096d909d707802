package dev.yonder.worker;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.yonder.protocol.control.ControlChannel.Received;
import dev.yonder.protocol.handshake.MalformedMessageException;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.transport.Connection;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.protocol.transport.Peer;
import dev.yonder.protocol.transport.ResumableLane;
import dev.yonder.protocol.transport.Transports;
import dev.yonder.worker.driver.Libc;
import dev.yonder.worker.execute.Supervisor;
import dev.yonder.worker.journal.Cursor;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Keeps the stream's two lanes connected: takes a client's new connections in place of its old
 * ones, and tells the node when it has none. All that is done on one thread of its own.
 */
final class Connections {
  /** Several times what the sockets on a relayed path buffer, with Linux's default limits. */
  private static final int CALLS_KEPT_BYTES = 64 << 20;

  private static final int SIDE_KEPT_BYTES = 1 << 20;

  /** A goodbye may still be on its way in one lane when the other ends. */
  private static final long GOODBYE_WAIT_MS = 200;

  /**
   * A client that lost the network has closed its old connections, and that arrives when the
   * network returns. So an end that follows silence is not taken for an exit for a while.
   */
  private static final long RETURN_WAIT_MS = 15_000;

  private static final int SILENT_TICKS = 5;
  private static final int RECENT_TICKS = 3;

  final ResumableLane calls = lane(CALLS_KEPT_BYTES);
  final ResumableLane side = lane(SIDE_KEPT_BYTES);

  private final Supervisor supervisor;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().daemon().name("connections").factory());
  private final List<Connection> current = new ArrayList<>();

  /** Where the lanes stood when this worker got them. */
  private Cursor origin = Cursor.START;

  /** Rises when connections are given up or taken, so that news of old ones is known as such. */
  private final AtomicInteger generation = new AtomicInteger();

  private boolean reported;
  private long callsHad;
  private long heard;
  private int quietTicks;
  private int ticksSinceSilence = RECENT_TICKS;

  Connections(Supervisor supervisor) {
    this.supervisor = supervisor;
  }

  /** Takes the first two connections, and answers the second. From any thread. */
  void begin(Connection first, Peer second, Message attach, Cursor start) {
    thread.execute(
        () -> {
          origin = start;
          try {
            current.addAll(List.of(first, Transports.accept(second, attach, attached())));
            resume(0, 0);
          } catch (RefusedException e) {
            refuseForGood(second, e);
          }
        });
    var _ = thread.scheduleWithFixedDelay(this::listen, 1, 1, SECONDS);
  }

  /** Turns away a client that has not had both lanes yet, and ends the worker. From any thread. */
  void refuseForGood(Peer peer, RefusedException refusal) {
    peer.refuse(refusal.answer());
    supervisor.report(Message.of("goodbye"));
    supervisor.end(1, String.valueOf(refusal.getMessage()));
  }

  /** The client's process is ending. From any thread. */
  void expectEnd() {
    side.expectEnd();
  }

  /** Takes a connection of a client that has come back, or that adds a stream. From any thread. */
  void reattach(Received received) {
    thread.execute(
        () -> {
          Peer peer = new Peer(received.descriptor());
          try {
            take(peer, received.message());
          } catch (RefusedException e) {
            peer.refuse(e.answer());
          } catch (MalformedMessageException | IllegalStateException e) {
            peer.refuse(RefusalCode.BAD_REQUEST.because(String.valueOf(e.getMessage())));
          } catch (LaneClosedException _) {
            peer.release();
          }
        });
  }

  private void take(Peer peer, Message attach) throws RefusedException {
    boolean isFirst = attach.number("lane") == 0;
    boolean joins = attach.find("join").isPresent();
    if (generation.get() == 0 || (joins ? current.size() != 2 : !isFirst && current.size() != 1)) {
      throw new RefusedException(RefusalCode.UNAVAILABLE, "the connection came out of turn");
    }
    if (joins) {
      current.get(isFirst ? 0 : 1).join(peer, attach);
      return;
    }
    if (isFirst) {
      generation.incrementAndGet();
      calls.detach();
      side.detach();
      current.forEach(Connection::release);
      current.clear();
      // The client may have gone again, or never open its second lane.
      reportUnlessResumed(RETURN_WAIT_MS);
    }
    long has = attach.number(isFirst ? "received.calls" : "received.side");
    if (!(isFirst ? calls : side).canResume(has)) {
      throw new IllegalStateException("more was lost with the connection than the worker keeps");
    }
    current.add(Transports.accept(peer, attach, attached()));
    if (isFirst) {
      callsHad = has;
    } else {
      resume(callsHad, has);
      reported = false;
      supervisor.report(Message.of("reconnected"));
    }
  }

  /** Says how much of each lane the client need not send. */
  private Message attached() {
    return Message.of("attached")
        .with("journal.calls", origin.calls() + calls.received())
        .with("journal.side", origin.side() + side.received());
  }

  private void resume(long clientHasOfCalls, long clientHasOfSide) {
    generation.incrementAndGet();
    calls.resume(current.get(0), clientHasOfCalls);
    side.resume(current.get(1), clientHasOfSide);
    // Sending what the client lacks may block for as long as this connection lives.
    Thread.ofPlatform().daemon().name("resend").start(this::resend);
  }

  private void resend() {
    try {
      side.write(0, 0, 0, 0);
      calls.write(0, 0, 0, 0);
    } catch (LaneClosedException _) {
      // The stream is over, which its own threads find too.
    }
  }

  private void listen() {
    quietTicks = side.received() == heard ? quietTicks + 1 : 0;
    heard = side.received();
    ticksSinceSilence = quietTicks >= SILENT_TICKS ? 0 : ticksSinceSilence + 1;
  }

  private void onBreak() {
    int broken = generation.get();
    thread.execute(
        () -> {
          if (generation.get() == broken) {
            reportUnlessResumed(
                ticksSinceSilence < RECENT_TICKS ? RETURN_WAIT_MS : GOODBYE_WAIT_MS);
          }
        });
  }

  private void reportUnlessResumed(long delayMs) {
    int broken = generation.get();
    Runnable report =
        () -> {
          if (generation.get() == broken && !reported) {
            reported = true;
            // The client may not know yet, if only one lane was cut.
            current.forEach(Connection::close);
            supervisor.report(Message.of("disconnected"));
          }
        };
    var _ = thread.schedule(report, delayMs, MILLISECONDS);
  }

  private ResumableLane lane(int keptBytes) {
    long ring = Libc.map(keptBytes);
    if (ring == 0) {
      throw new IllegalStateException("there is no memory for a lane");
    }
    return new ResumableLane(ring, keptBytes, this::onBreak);
  }
}
