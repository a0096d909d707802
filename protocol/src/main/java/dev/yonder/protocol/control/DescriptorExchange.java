package dev.yonder.protocol.control;

import dev.yonder.protocol.handshake.MalformedMessageException;
import dev.yonder.protocol.handshake.Message;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;

/**
 * Passes file descriptors between the processes of one machine, over an abstract Unix socket.
 * Anyone there can see its port, so each offer has a random key, and goes only to those who know
 * that. Thread-safe.
 */
public final class DescriptorExchange implements AutoCloseable {
  /** A descriptor, and the size of what it stands for. */
  public record Item(int descriptor, long size) {
    public void close() {
      Libc.release("close", descriptor);
    }
  }

  private static final int BACKLOG = 64;
  private static final Duration REQUEST_TIMEOUT = Duration.ofSeconds(5);

  private final Descriptor socket;
  private final long port;
  private final Map<String, List<Item>> offers = new HashMap<>();

  private DescriptorExchange(Descriptor socket, long port) {
    this.socket = socket;
    this.port = port;
  }

  public static DescriptorExchange open() throws IOException {
    DescriptorExchange exchange =
        new DescriptorExchange(Descriptor.socket(Libc.AF_UNIX), new SecureRandom().nextLong());
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment address = address(arena, exchange.port);
      exchange.socket.use(
          number -> {
            Libc.call("bind", number, address.address(), address.byteSize());
            return Libc.call("listen", number, BACKLOG);
          });
    } catch (IOException e) {
      exchange.close();
      throw e;
    }
    Thread.ofPlatform().daemon().name("descriptors").start(exchange::serve);
    return exchange;
  }

  /** Copies of an offer's descriptors, which the caller must close. There is at least one. */
  public static List<Item> fetch(long port, UUID key) throws IOException {
    Descriptor socket = Descriptor.socket(Libc.AF_UNIX);
    List<Item> items = new ArrayList<>();
    try (Arena arena = Arena.ofConfined();
        ControlChannel channel = new ControlChannel(socket)) {
      MemorySegment address = address(arena, port);
      socket.use(number -> Libc.call("connect", number, address.address(), address.byteSize()));
      channel.send(Message.of("fetch").with("key", key.toString()));
      for (ControlChannel.Received next; (next = channel.receive()) != null; ) {
        if (next.descriptor() == SocketMessages.NO_DESCRIPTOR) {
          break;
        }
        items.add(new Item(next.descriptor(), next.message().number("size")));
        if (items.size() == next.message().number("count")) {
          return items;
        }
      }
      throw new IOException("there is no such offer");
    } catch (IOException e) {
      items.forEach(Item::close);
      throw e;
    }
  }

  public long port() {
    return port;
  }

  /** Takes the descriptors over, and returns the key. */
  public synchronized UUID offer(List<Item> items) {
    UUID key = UUID.randomUUID();
    offers.put(key.toString(), List.copyOf(items));
    return key;
  }

  public synchronized void withdraw(UUID key) {
    List<Item> items = offers.remove(key.toString());
    if (items != null) {
      items.forEach(Item::close);
    }
  }

  @Override
  public synchronized void close() {
    socket.shutDownAndClose();
    offers.values().forEach(items -> items.forEach(Item::close));
    offers.clear();
  }

  private void serve() {
    try {
      while (true) {
        int peer = socket.use(number -> Libc.call("accept4", number, 0, 0, Libc.SOCK_CLOEXEC));
        answer(new Descriptor(peer));
      }
    } catch (IOException _) {
      // Those who come later are refused, and do not wait.
      socket.shutDownAndClose();
    }
  }

  private void answer(Descriptor peer) {
    try (ClientConnection connection = new ClientConnection(peer)) {
      send(peer, connection.receive(REQUEST_TIMEOUT).text("key"));
    } catch (IOException | MalformedMessageException _) {
      // The peer sees the connection end.
    }
  }

  private synchronized void send(Descriptor peer, String key) throws IOException {
    List<Item> items = offers.getOrDefault(key, List.of());
    for (Item item : items) {
      Message message = Message.of("item").with("size", item.size).with("count", items.size());
      peer.use(number -> SocketMessages.send(number, message.encode(), item.descriptor));
    }
  }

  private static MemorySegment address(Arena arena, long port) {
    return SocketAddresses.abstractUnix(arena, "yonder-memory-" + Long.toHexString(port));
  }
}
