package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.Objects.requireNonNull;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Results;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Reads graphs back from the driver, in the client's handles. For the executing thread. */
final class NodeReader implements Dispatcher.NodeReaderCalls {
  private static final int OUT_BYTES = 256;
  private static final int FILL_BYTES = 40;

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final Reachable reachable;
  private final long out;

  NodeReader(Arena arena, Driver driver, Handles handles, Reply reply, Reachable reachable) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.reachable = reachable;
    out = Native.allocate(arena, OUT_BYTES);
  }

  @Override
  public int yoGetNode(int node, int type) {
    long real = handles.real(node);
    Native.clear(out, OUT_BYTES);
    switch (type) {
      case NodeParameters.KERNEL -> kernel(real);
      case NodeParameters.COPY -> {
        check(driver.cuGraphMemcpyNodeGetParams(real, out));
        reply.reserveSlots(NodeParameters.BOX_BYTES / Long.BYTES);
        reachable.describeCopy3D(out, reply.slot(0));
      }
      case NodeParameters.FILL -> {
        reply.reserveSlots(FILL_BYTES / Long.BYTES);
        check(driver.cuGraphMemsetNodeGetParams(real, reply.slot(0)));
      }
      case NodeParameters.HOST -> {
        check(driver.cuGraphHostNodeGetParams(real, out));
        reply.add(Native.getLong(out + 8));
      }
      case NodeParameters.WAIT_EVENT -> event(driver.cuGraphEventWaitNodeGetEvent(real, out));
      case NodeParameters.RECORD_EVENT -> event(driver.cuGraphEventRecordNodeGetEvent(real, out));
      case NodeParameters.BATCH -> {
        check(driver.cuGraphBatchMemOpNodeGetParams(real, out));
        reply.addBytes(Native.getLong(out + 16), Native.getInt(out + 8) * MemoryOperations.BYTES);
      }
      default -> throw new CudaException(Results.CUDA_ERROR_INVALID_VALUE);
    }
    return CUDA_SUCCESS;
  }

  /** The driver prints only to a file. Each piece prints it again, so that none leaves state. */
  @Override
  public int yoPrintGraph(int graph, int flags, long offset) {
    try (Arena arena = Arena.ofConfined()) {
      Path file = Files.createTempFile("yonder-graph", ".dot");
      try {
        check(
            driver.cuGraphDebugDotPrint(
                handles.real(graph), arena.allocateFrom(file.toString()).address(), flags));
        MemorySegment text = arena.allocateFrom(JAVA_BYTE, Files.readAllBytes(file));
        reply.addPiece(text.address(), text.byteSize(), offset);
      } finally {
        Files.deleteIfExists(file);
      }
    } catch (IOException e) {
      System.err.println("cannot print a graph to a temporary file: " + e);
      return Results.CUDA_ERROR_OPERATING_SYSTEM;
    }
    return CUDA_SUCCESS;
  }

  private void event(int result) {
    check(result);
    reply.add(handles.of(Native.getLong(out), Kind.EVENT));
  }

  /** Replies with the function or kernel, the seven numbers of the shape, and the arguments. */
  private void kernel(long node) {
    check(driver.cuGraphKernelNodeGetParams_v2(node, out));
    int function = functionOf(Native.getLong(out), Native.getLong(out + 56));
    reply.add(function);
    for (int offset = 0; offset < KernelCall.SHAPE_BYTES; offset += Integer.BYTES) {
      reply.add(Native.getInt(out + 8 + offset));
    }
    long parameters = Native.getLong(out + 40);
    if (parameters == 0) {
      addPacked(Native.getLong(out + 48));
    } else {
      addGathered(parameters, requireNonNull(handles.layout(function)));
    }
  }

  /** A node was made with a function or a kernel that had been described. */
  private int functionOf(long function, long kernel) {
    int direct = handles.of(function, Kind.FUNCTION);
    if (handles.layout(direct) != null) {
      return direct;
    }
    int asKernel = handles.of(kernel != 0 ? kernel : function, Kind.KERNEL);
    if (handles.layout(asKernel) != null) {
      return asKernel;
    }
    long scratch = out + OUT_BYTES - Long.BYTES;
    return Stream.concat(handles.all(Kind.FUNCTION).stream(), handles.all(Kind.KERNEL).stream())
        .filter(each -> handles.layout(each) != null)
        .filter(
            each ->
                handles.real(each) == function
                    || (handles.kind(each) == Kind.KERNEL
                        && driver.cuKernelGetFunction(scratch, handles.real(each)) == CUDA_SUCCESS
                        && Native.getLong(scratch) == function))
        .findFirst()
        .orElseThrow(() -> new CudaException(Results.CUDA_ERROR_INVALID_HANDLE));
  }

  private void addGathered(long parameters, int[] layout) {
    int size = layout.length == 0 ? 0 : layout[layout.length - 2] + layout[layout.length - 1];
    try (Arena arena = Arena.ofConfined()) {
      long arguments = Native.allocate(arena, size);
      for (int index = 0; index < layout.length; index += 2) {
        Native.copy(
            Native.getLong(parameters + (long) index / 2 * Long.BYTES),
            arguments + layout[index],
            layout[index + 1]);
      }
      reply.addBytes(arguments, size);
    }
  }

  private void addPacked(long extra) {
    long buffer = 0;
    int size = 0;
    for (long pair = extra; pair != 0 && Native.getLong(pair) != 0; pair += 2 * Long.BYTES) {
      if (Native.getLong(pair) == KernelCall.BUFFER_POINTER) {
        buffer = Native.getLong(pair + 8);
      } else if (Native.getLong(pair) == KernelCall.BUFFER_SIZE) {
        size = Native.getInt(Native.getLong(pair + 8));
      }
    }
    reply.addBytes(buffer, buffer == 0 ? 0 : size);
  }
}
