package dev.yonder.worker.execute;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.protocol.transport.Native;
import dev.yonder.protocol.transport.Peer;
import dev.yonder.worker.checkpoint.HandoverWire;
import dev.yonder.worker.checkpoint.Offer;
import dev.yonder.worker.checkpoint.Staging;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.journal.Cursor;
import dev.yonder.worker.journal.Recorder;
import java.lang.foreign.Arena;
import java.util.concurrent.CompletionException;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;

/**
 * Hands the state straight to a standby, as {@link HandoverWire} describes. Nothing is copied
 * first: the executing thread stands still at a cut while the standby reads. Whatever goes wrong,
 * the stream then just goes on here.
 */
final class Handovers {
  /** How long the program is held for a standby, a journal or a client that says nothing. */
  private static final long SILENCE_NS = SECONDS.toNanos(10);

  /** A connection for chunks is opened before the cut, which may be long in coming. */
  private static final long UNUSED_NS = SECONDS.toNanos(600);

  private final Checkpoints.Means means;
  private final AddressRange range;
  private final BooleanSupplier isProtected;
  private final Consumer<Boolean> onHandedOver;
  private final Offer offer = new Offer();

  /**
   * @param onHandedOver hears, while the stream still stands, whether the standby is to take it now
   */
  Handovers(
      Checkpoints.Means means,
      AddressRange range,
      BooleanSupplier isProtected,
      Consumer<Boolean> onHandedOver) {
    this.means = means;
    this.range = range;
    this.isProtected = isProtected;
    this.onHandedOver = onHandedOver;
  }

  /** From any thread. */
  void accept(Peer peer, Message request) {
    if (request.find("role").orElse("").equals("main")) {
      means.cuts().request(new Main(peer, request.find("move").orElse("0").equals("1")));
    } else {
      Thread.ofPlatform().daemon().name("handover").start(() -> serveChunks(peer));
    }
  }

  private void serveChunks(Peer peer) {
    try (Arena arena = Arena.ofConfined();
        Staging staging = new Staging(means.machine().gpu)) {
      long word = Native.allocate(arena, Long.BYTES);
      peer.answer(Message.of("handing"));
      while (true) {
        int length = offer.copy(readWord(peer, word, UNUSED_NS), staging);
        peer.lane().write(staging.address(), length, 0, 0);
      }
    } catch (LaneClosedException _) {
      // That is how the standby says that it needs no more.
    } catch (CudaException | IllegalStateException e) {
      System.err.println("cannot hand over: " + e.getMessage());
    } finally {
      peer.release();
    }
  }

  private static long readWord(Peer peer, long word, long timeoutNs) {
    long startNs = System.nanoTime();
    for (int got = 0; got < Long.BYTES; got += peer.lane().read(word + got, Long.BYTES - got)) {
      long leftNs = timeoutNs - (System.nanoTime() - startNs);
      if (leftNs <= 0) {
        throw new LaneClosedException("the standby has gone silent");
      }
      peer.lane().awaitReadable(leftNs);
    }
    return Native.getLong(word);
  }

  private final class Main implements Cuts.Use {
    private final Peer peer;
    private final boolean move;

    Main(Peer peer, boolean move) {
      this.peer = peer;
      this.move = move;
    }

    @Override
    public void take(long notices) {
      try (Arena arena = Arena.ofConfined();
          Snapshot snapshot = new Snapshot(means.machine(), offer)) {
        try {
          peer.answer(describe(snapshot, notices));
          long word = Native.allocate(arena, Long.BYTES);
          while (readWord(peer, word, SILENCE_NS) != HandoverWire.RESTORED) {
            requireProtected();
          }
          requireProtected();
          peer.lane().write(word, Long.BYTES, 0, 0);
        } finally {
          offer.withdraw();
        }
      } catch (LaneClosedException
          | CudaException
          | IllegalStateException
          | CompletionException e) {
        fail(String.valueOf(e.getMessage()));
        return;
      }
      peer.release();
      onHandedOver.accept(move);
    }

    @Override
    public void fail(String reason) {
      System.err.println("cannot hand over: " + reason);
      peer.refuse(RefusalCode.UNAVAILABLE.because(reason));
    }

    private Message describe(Snapshot snapshot, long notices) {
      requireProtected();
      Recorder.Cut cut = means.recorder().mark();
      snapshot.takeInPlace();
      Contents script = snapshot.store();
      if (!means.sideLane().awaitObserved(notices, SILENCE_NS)) {
        throw new IllegalStateException("the client is silent");
      }
      long index = cut.index().completeOnTimeout(-1L, SILENCE_NS, NANOSECONDS).join();
      if (index < 0) {
        throw new IllegalStateException("the journal is silent");
      }
      Cursor at = cut.cursor();
      return Message.of("handing")
          .with("range.base", range.base())
          .with("range.device", range.deviceBytes())
          .with("range.host", range.hostBytes())
          .with("cut.calls", at.calls())
          .with("cut.call-frames", at.callFrames())
          .with("cut.side", at.side())
          .with("cut.side-frames", at.sideFrames())
          .with("cut.index", index)
          .with("script.bytes", script.size())
          .with("script.keys", String.join(",", script.keys()));
    }

    private void requireProtected() {
      if (!isProtected.getAsBoolean()) {
        throw new IllegalStateException("the lease is unprotected");
      }
    }
  }
}
