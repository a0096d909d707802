package dev.yonder.worker;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.protocol.control.ControlChannel.Received;
import dev.yonder.protocol.handshake.MalformedMessageException;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.LaneClosedException;
import dev.yonder.protocol.transport.SocketLane;
import dev.yonder.worker.driver.Gpu;
import dev.yonder.worker.execute.AddressRange;
import dev.yonder.worker.execute.Ending;
import dev.yonder.worker.execute.StreamExecutor;
import java.lang.foreign.Arena;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.TimeUnit;

/** Answers a client's two connections, and then executes its stream. */
final class Attachment {
  private static final long SECOND_LANE_TIMEOUT_MS = 4000;

  private final Gpu gpu;
  private final int outputFile;

  Attachment(Gpu gpu, int outputFile) {
    this.gpu = gpu;
    this.outputFile = outputFile;
  }

  void serve(BlockingQueue<Received> connections, Ending ending) throws InterruptedException {
    Arena arena = Arena.global();
    try {
      Received first = connections.take();
      Lane calls = new SocketLane(arena, first.descriptor());
      AddressRange range;
      try {
        Message attach = first.message();
        range =
            new AddressRange(
                attach.number("range.base"),
                attach.number("range.device"),
                attach.number("range.host"));
        range.reserve(gpu.driver());
      } catch (MalformedMessageException | IllegalArgumentException e) {
        String reason = String.valueOf(e.getMessage());
        answer(calls, Message.of("refused").with("code", "bad-request").with("reason", reason));
        ending.end(1, reason);
        return;
      }
      answer(calls, Message.of("attached"));

      Received second = connections.poll(SECOND_LANE_TIMEOUT_MS, TimeUnit.MILLISECONDS);
      if (second == null) {
        ending.end(1, "the client never opened its second lane");
        return;
      }
      Lane side = new SocketLane(arena, second.descriptor());
      answer(side, Message.of("attached"));
      new StreamExecutor(arena, gpu, range, calls, side, outputFile, System::nanoTime).run(ending);
    } catch (LaneClosedException _) {
      ending.end(0, "the client went away while attaching");
    }
  }

  private static void answer(Lane lane, Message message) {
    byte[] bytes = message.encode();
    try (Arena arena = Arena.ofConfined()) {
      lane.write(arena.allocateFrom(JAVA_BYTE, bytes).address(), bytes.length, 0, 0);
    }
  }
}
