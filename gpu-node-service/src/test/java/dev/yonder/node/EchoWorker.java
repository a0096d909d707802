package dev.yonder.node;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.protocol.control.ControlChannel;
import dev.yonder.protocol.handshake.Message;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;

/** A fake worker process. It answers each lane's attach, and then echoes the lane until it ends. */
public final class EchoWorker {
  private static final MethodHandle READ = transfer("read");
  private static final MethodHandle WRITE = transfer("write");

  private EchoWorker() {}

  public static void main(String[] arguments) throws Exception {
    ControlChannel control = ControlChannel.connect(Path.of(arguments[1]));
    control.send(Message.of("ready"));
    for (var next = control.receive(); next != null; next = control.receive()) {
      ControlChannel.Received lane = next;
      Thread.ofPlatform().daemon().start(() -> serve(lane));
    }
  }

  private static void serve(ControlChannel.Received lane) {
    Message answer =
        Message.of("attached")
            .with("lane", lane.message().text("lane"))
            .with("pid", ProcessHandle.current().pid());
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment bytes = arena.allocateFrom(JAVA_BYTE, answer.encode());
      WRITE.invoke(lane.descriptor(), bytes, bytes.byteSize());
      MemorySegment buffer = arena.allocate(1 << 18);
      long count;
      while ((count = (long) READ.invoke(lane.descriptor(), buffer, buffer.byteSize())) > 0) {
        WRITE.invoke(lane.descriptor(), buffer, count);
      }
      Runtime.getRuntime().halt(0);
    } catch (Throwable e) {
      e.printStackTrace();
      Runtime.getRuntime().halt(1);
    }
  }

  private static MethodHandle transfer(String name) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(
        linker.defaultLookup().findOrThrow(name),
        FunctionDescriptor.of(JAVA_LONG, JAVA_INT, ADDRESS, JAVA_LONG));
  }
}
