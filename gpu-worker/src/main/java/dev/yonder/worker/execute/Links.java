package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;
import static java.util.Objects.requireNonNull;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import java.lang.foreign.Arena;

/** The linker. Each reply about a link has the results of its options. For the executing thread. */
final class Links implements Dispatcher.LinksCalls {
  private static final class Link {
    final JitOptions options;
    long output;
    long outputSize;

    Link(JitOptions options) {
      this.options = options;
    }
  }

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final Code code;
  private final long out;

  Links(Arena arena, Driver driver, Handles handles, Reply reply, Code code) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.code = code;
    out = Native.allocate(arena, 2 * Long.BYTES);
  }

  /** The driver writes to the options for as long as the link lives. */
  @Override
  @SuppressWarnings("MustBeClosedChecker") // The arena is closed when the link is forgotten.
  public int yoLinkCreate(int link, long pairs, int length) {
    Arena arena = Arena.ofShared();
    try {
      JitOptions options = new JitOptions(arena, pairs, length);
      check(
          driver.cuLinkCreate_v2(
              options.count(), options.options(), options.values(), handles.created()));
      handles.setState(link, new Link(options));
    } catch (CudaException e) {
      arena.close();
      throw e;
    }
    handles.whenForgotten(link, arena::close);
    return CUDA_SUCCESS;
  }

  @Override
  public int yoLinkAdd(int link, int type, long name, int nameLength, long pairs, int length) {
    Image input = code.takeInput();
    try (Arena arena = Arena.ofConfined()) {
      JitOptions options = new JitOptions(arena, pairs, length);
      int result =
          driver.cuLinkAddData_v2(
              handles.real(link),
              type,
              input.address,
              input.size,
              name,
              options.count(),
              options.options(),
              options.values());
      link(link).options.report(reply);
      options.report(reply);
      return result;
    }
  }

  @Override
  public int yoLinkComplete(int handle) {
    Link link = link(handle);
    int result = driver.cuLinkComplete(handles.real(handle), out, out + 8);
    link.output = Native.getLong(out);
    link.outputSize = result == CUDA_SUCCESS ? Native.getLong(out + 8) : 0;
    link.options.report(reply);
    return result;
  }

  @Override
  public int yoLinkRead(int link, long offset) {
    reply.addPiece(link(link).output, link(link).outputSize, offset);
    return CUDA_SUCCESS;
  }

  private Link link(int handle) {
    return requireNonNull(handles.state(handle, Link.class));
  }
}
