package dev.yonder.worker;

import static java.util.concurrent.TimeUnit.SECONDS;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.ProtocolVersion;
import dev.yonder.worker.checkpoint.Copiers;
import dev.yonder.worker.checkpoint.HandoverWire;
import dev.yonder.worker.checkpoint.Saved;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.journal.UnrecoverableException;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SocketChannel;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;

/** A standby's end of a hand-over: the state of the worker that it is to follow. */
final class HandedState implements Saved {
  private static final int CONNECT_TIMEOUT_MS = 5000;

  /** The other worker may look for a clean cut for about a minute. */
  private static final int ANSWER_TIMEOUT_MS = 120_000;

  /** How many seconds a chunk may take, before the other worker counts as lost. */
  private static final int SILENT_TICKS = 10;

  private final List<SocketChannel> all;
  private final Queue<SocketChannel> unused = new ConcurrentLinkedQueue<>();
  private final SocketChannel main;
  private final Message description;
  private final ScheduledExecutorService ticker =
      Executors.newSingleThreadScheduledExecutor(
          Thread.ofPlatform().daemon().name("handover").factory());
  private volatile boolean progressed;
  private int silentTicks;

  /** The program stands still from the end of this until {@link #finish}. */
  HandedState(Message follow) throws IOException {
    for (int count = 0; count < Copiers.THREADS; count++) {
      unused.add(connect(follow, "chunks"));
    }
    all = List.copyOf(unused);
    for (SocketChannel channel : all) {
      answer(channel);
    }
    main = connect(follow, "main");
    description = answer(main);
    var _ = ticker.scheduleWithFixedDelay(this::tick, 1, 1, SECONDS);
  }

  Message description() {
    return description;
  }

  @Override
  public Contents script() {
    return new Contents(
        description.number("script.bytes"),
        List.of(description.text("script.keys").split(",", -1)));
  }

  @Override
  public void read(String key, ByteBuffer into) {
    SocketChannel channel = unused.remove();
    try {
      send(channel, Long.parseLong(key));
      fill(channel, into);
      progressed = true;
    } catch (IOException e) {
      throw lost(e);
    } finally {
      unused.add(channel);
    }
  }

  @Override
  public Set<String> finish() {
    ticker.close();
    try (main) {
      send(main, HandoverWire.RESTORED);
      main.socket().setSoTimeout(SILENT_TICKS * 1000);
      byte[] answer = main.socket().getInputStream().readNBytes(Long.BYTES);
      if (!ByteBuffer.wrap(answer).equals(word(HandoverWire.RESTORED))) {
        throw new IOException("it went on meanwhile");
      }
      closeChunks();
    } catch (IOException e) {
      throw lost(e);
    }
    return Set.of();
  }

  private void tick() {
    silentTicks = progressed || unused.size() == all.size() ? 0 : silentTicks + 1;
    progressed = false;
    try {
      send(main, HandoverWire.WORKING);
      if (silentTicks >= SILENT_TICKS) {
        closeChunks();
      }
    } catch (IOException _) {
      // The reads, or the last exchange, fail too.
    }
  }

  private void closeChunks() throws IOException {
    for (SocketChannel channel : all) {
      channel.close();
    }
  }

  private static SocketChannel connect(Message follow, String role) throws IOException {
    SocketChannel channel = SocketChannel.open();
    channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
    int port = Math.toIntExact(follow.number("source.port"));
    channel
        .socket()
        .connect(new InetSocketAddress(follow.text("source.host"), port), CONNECT_TIMEOUT_MS);
    Message request =
        Message.of("handover")
            .with("protocol", ProtocolVersion.NEWEST)
            .with("ticket", follow.text("source.ticket"))
            .with("client", follow.text("client"))
            .with("epoch", follow.number("epoch"))
            .with("role", role)
            .with("move", follow.number("move"));
    channel.socket().getOutputStream().write(request.encode());
    return channel;
  }

  private static Message answer(SocketChannel channel) throws IOException {
    channel.socket().setSoTimeout(ANSWER_TIMEOUT_MS);
    Message answer = Message.read(channel.socket().getInputStream());
    if (!answer.type().equals("handing")) {
      throw new IOException(answer.find("reason").orElse("it answered with " + answer.type()));
    }
    return answer;
  }

  private static ByteBuffer word(long value) {
    return ByteBuffer.allocate(Long.BYTES).order(ByteOrder.LITTLE_ENDIAN).putLong(0, value);
  }

  private static void send(SocketChannel channel, long value) throws IOException {
    for (ByteBuffer bytes = word(value); bytes.hasRemaining(); ) {
      channel.write(bytes);
    }
  }

  private static void fill(SocketChannel channel, ByteBuffer into) throws IOException {
    while (into.hasRemaining()) {
      if (channel.read(into) < 0) {
        throw new EOFException("the connection was closed");
      }
    }
  }

  private static UnrecoverableException lost(IOException cause) {
    return new UnrecoverableException("the other worker did not hand over its state: " + cause);
  }
}
