package dev.yonder.simulator.work;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.interpreter.Launch;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.util.List;

/** An immutable piece of work: an entry in a stream, or a node of a graph. */
public interface Operation {
  /** Its {@code CUgraphNodeType}. */
  int nodeType();

  /** Runs in a stream's thread. Addresses are looked up now, whatever was checked at the call. */
  void run(Device device);

  /** Runs a kernel. */
  record RunKernel(Launch launch) implements Operation {
    public static final int NODE_TYPE = 0;

    @Override
    public int nodeType() {
      return NODE_TYPE;
    }

    @Override
    public void run(Device device) {
      launch.run(device.space(), device.output(), device::isStopped);
    }
  }

  /** Work that only a stream can do, and no graph. */
  record Act(Runnable action) implements Operation {
    @Override
    public int nodeType() {
      throw new IllegalStateException("it is never captured");
    }

    @Override
    public void run(Device device) {
      action.run();
    }
  }

  /** Copies bytes. */
  record Copy(Buffer to, Buffer from, long bytes) implements Operation {
    public static final int NODE_TYPE = 1;

    @Override
    public int nodeType() {
      return NODE_TYPE;
    }

    @Override
    public void run(Device device) {
      List<MemorySegment> sources = from.pieces(device.space(), bytes, false);
      int index = 0;
      long taken = 0;
      for (MemorySegment target : to.pieces(device.space(), bytes, true)) {
        for (long filled = 0; filled < target.byteSize(); ) {
          MemorySegment source = sources.get(index);
          long size = Math.min(target.byteSize() - filled, source.byteSize() - taken);
          MemorySegment.copy(source, taken, target, filled, size);
          filled += size;
          taken += size;
          if (taken == source.byteSize()) {
            index++;
            taken = 0;
          }
        }
      }
    }
  }

  /** Sets {@code rows} rows, {@code pitch} bytes apart, to copies of one element. */
  record Fill(long address, int value, int elementBytes, long rowBytes, long rows, long pitch)
      implements Operation {
    public static final int NODE_TYPE = 2;

    @Override
    public int nodeType() {
      return NODE_TYPE;
    }

    @Override
    public void run(Device device) {
      for (long row = 0; row < rows; row++) {
        long at = address + row * pitch;
        for (MemorySegment piece : new Buffer.OnDevice(at).pieces(device.space(), rowBytes, true)) {
          fill(piece, at);
          at += piece.byteSize();
        }
      }
    }

    private void fill(MemorySegment piece, long start) {
      long size = piece.byteSize();
      for (long i = 0; i < Math.min(elementBytes, size); i++) {
        piece.set(JAVA_BYTE, i, (byte) (value >> (Byte.SIZE * ((start + i) % elementBytes))));
      }
      for (long done = elementBytes; done < size; done *= 2) {
        MemorySegment.copy(piece, 0, piece, done, Math.min(done, size - done));
      }
    }
  }

  /** Calls {@code void function(void* data)}. */
  record CallHost(long function, long data) implements Operation {
    public static final int NODE_TYPE = 3;

    @SuppressWarnings("restricted")
    private static final MethodHandle CALL =
        Linker.nativeLinker().downcallHandle(FunctionDescriptor.ofVoid(JAVA_LONG));

    public CallHost {
      DriverException.requireValid(function != 0);
    }

    @Override
    public int nodeType() {
      return NODE_TYPE;
    }

    @Override
    public void run(Device device) {
      try {
        CALL.invokeExact(MemorySegment.ofAddress(function), data);
      } catch (Throwable e) {
        throw new DriverException(Result.UNKNOWN, "a host function could not be called: " + e);
      }
    }
  }

  /** A graph's nodes, in an order that honours its edges. */
  record Sequence(List<Operation> operations) implements Operation {
    public static final int NODE_TYPE = 4;

    @Override
    public int nodeType() {
      return NODE_TYPE;
    }

    @Override
    public void run(Device device) {
      operations.forEach(device::perform);
    }
  }

  /** Does nothing, and only joins dependencies. */
  record Empty() implements Operation {
    public static final int NODE_TYPE = 5;

    @Override
    public int nodeType() {
      return NODE_TYPE;
    }

    @Override
    public void run(Device device) {}
  }

  /** A release store: whoever sees the value sees all earlier work of the stream. */
  record WriteValue(long address, long value) implements Operation {
    public static final int NODE_TYPE = 12;

    @Override
    public int nodeType() {
      return NODE_TYPE;
    }

    @Override
    public void run(Device device) {
      MemorySegment word =
          new Buffer.OnDevice(address).pieces(device.space(), Long.BYTES, true).getFirst();
      JAVA_LONG.varHandle().setRelease(word, 0L, value);
    }
  }
}
