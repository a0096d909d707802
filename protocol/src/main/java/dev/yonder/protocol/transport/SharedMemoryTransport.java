package dev.yonder.protocol.transport;

import static java.nio.charset.StandardCharsets.US_ASCII;

import dev.yonder.protocol.control.LocalSockets;
import dev.yonder.protocol.control.SharedFile;
import dev.yonder.protocol.handshake.Message;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * Rings in memory that the worker shares with a client on its machine. The client listens on an
 * abstract Unix socket. The worker connects once for each direction, and leaves a ring there with
 * the client's key, so it knows before it answers whether the client can be reached.
 */
final class SharedMemoryTransport implements Transport {
  private static final Path BOOT_ID = Path.of("/proc/sys/kernel/random/boot_id");

  @Override
  public String name() {
    return "shm";
  }

  @Override
  public boolean keepsSocket() {
    return false;
  }

  @Override
  public Opened open(Message attach, SocketLane socket, Message answer) throws IOException {
    if (!attach.text("shm.machine").equals(Files.readString(BOOT_ID, US_ASCII).strip())) {
      throw new IOException("the client is on another machine than the node");
    }
    // The prefix keeps a client from pointing the worker at any other socket.
    String name = "yonder-lane-" + digits(attach, "shm.socket");
    Message message = Message.of("ring").with("key", digits(attach, "shm.key"));
    SharedRing inbound = hand(name, message.with("to", "worker"));
    try {
      SharedRing outbound = hand(name, message.with("to", "client"));
      return new Opened(new SharedMemoryLane(inbound, outbound), answer);
    } catch (IOException e) {
      inbound.release();
      throw e;
    }
  }

  private static String digits(Message attach, String key) throws IOException {
    String digits = attach.text(key);
    if (!digits.matches("[0-9a-f]{32}")) {
      throw new IOException(key + " is not 32 hexadecimal digits");
    }
    return digits;
  }

  private static SharedRing hand(String name, Message message) throws IOException {
    try (SharedFile file = SharedFile.create("yonder-lane", SharedRing.FILE_BYTES)) {
      long memory = file.map(0, 0, SharedRing.FILE_BYTES);
      try {
        int socket = LocalSockets.hand(name, message, file);
        return new SharedRing(memory, new SocketLane(Arena.ofAuto(), socket));
      } catch (IOException e) {
        SharedFile.unmap(memory, SharedRing.FILE_BYTES);
        throw new IOException(
            "the client is in a container that does not share the node's network namespace ("
                + e.getMessage()
                + ")",
            e);
      }
    }
  }
}
