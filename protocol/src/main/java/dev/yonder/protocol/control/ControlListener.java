package dev.yonder.protocol.control;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;

/** The node's end of a control socket, in a folder that only its user can enter. Thread-safe. */
public final class ControlListener implements AutoCloseable {
  private final Descriptor socket;
  private final Path folder;

  private ControlListener(Descriptor socket, Path folder) {
    this.socket = socket;
    this.folder = folder;
  }

  public static ControlListener open() throws IOException {
    // A temporary folder is made with mode 0700.
    Path folder = Files.createTempDirectory("yonder-worker-");
    ControlListener listener = new ControlListener(Descriptor.socket(Libc.AF_UNIX), folder);
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment address = SocketAddresses.unix(arena, listener.path());
      listener.socket.use(
          number -> {
            Libc.call("bind", number, address.address(), address.byteSize());
            return Libc.call("listen", number, 1);
          });
      return listener;
    } catch (IOException e) {
      listener.close();
      throw e;
    }
  }

  public Path path() {
    return folder.resolve("control");
  }

  /** Waits for the worker to connect. Throws if the listener is closed meanwhile. */
  public ControlChannel accept() throws IOException {
    int accepted = socket.use(number -> Libc.call("accept4", number, 0, 0, Libc.SOCK_CLOEXEC));
    return new ControlChannel(new Descriptor(accepted));
  }

  /** Removes the socket and its folder. Accepted channels stay open. */
  @Override
  public void close() throws IOException {
    socket.shutDownAndClose();
    Files.deleteIfExists(path());
    Files.deleteIfExists(folder);
  }
}
