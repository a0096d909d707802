package dev.yonder.journal.file;

import static java.lang.foreign.ValueLayout.ADDRESS;
import static java.lang.foreign.ValueLayout.JAVA_INT;

import java.io.IOException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.invoke.MethodHandle;
import java.nio.file.Path;

/** syncfs(2), which makes thousands of files durable with one flush of the device. */
final class FileSystemSync {
  private static final int READ_ONLY = 0;
  private static final MethodHandle OPEN =
      function("open", FunctionDescriptor.of(JAVA_INT, ADDRESS, JAVA_INT));
  private static final MethodHandle SYNCFS =
      function("syncfs", FunctionDescriptor.of(JAVA_INT, JAVA_INT));
  private static final MethodHandle CLOSE = function("close", FunctionDescriptor.ofVoid(JAVA_INT));

  private FileSystemSync() {}

  static void sync(Path folder) throws IOException {
    int result = -1;
    try (Arena arena = Arena.ofConfined()) {
      int descriptor = (int) OPEN.invokeExact(arena.allocateFrom(folder.toString()), READ_ONLY);
      if (descriptor >= 0) {
        result = (int) SYNCFS.invokeExact(descriptor);
        CLOSE.invokeExact(descriptor);
      }
    } catch (Throwable e) {
      throw new IOException("cannot call syncfs", e);
    }
    if (result != 0) {
      throw new IOException("cannot sync the file system of " + folder);
    }
  }

  @SuppressWarnings("restricted")
  private static MethodHandle function(String name, FunctionDescriptor signature) {
    Linker linker = Linker.nativeLinker();
    return linker.downcallHandle(linker.defaultLookup().findOrThrow(name), signature);
  }
}
