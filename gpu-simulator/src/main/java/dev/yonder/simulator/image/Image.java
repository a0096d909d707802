package dev.yonder.simulator.image;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;

/** Tells PTX text, a fat binary, its wrapper and machine code apart. */
public final class Image {
  static final String ADVICE = "the simulator runs only PTX: compile with -arch=compute_75";

  private static final int WRAPPER_MAGIC = 0x466243B1;
  private static final int WRAPPER_BINARY_OFFSET = 8;
  private static final int ELF_MAGIC = 0x464C457F;

  private Image() {}

  /** The PTX in the image at {@code pointer} that best suits an architecture such as 75. */
  public static String ptx(long pointer, int architecture) {
    return switch (magic(pointer)) {
      case WRAPPER_MAGIC ->
          FatBinary.ptx(Host.getLong(pointer + WRAPPER_BINARY_OFFSET), architecture);
      case FatBinary.MAGIC -> FatBinary.ptx(pointer, architecture);
      case ELF_MAGIC ->
          throw new DriverException(
              Result.NO_BINARY_FOR_GPU, "the image is machine code (a cubin), and " + ADVICE);
      default -> Host.getString(pointer);
    };
  }

  /** No magic number holds a NUL, so reading stops at one: it may end a very short text. */
  private static int magic(long pointer) {
    MemorySegment start = Host.at(pointer, Integer.BYTES);
    for (int i = 0; i < Integer.BYTES; i++) {
      if (start.get(ValueLayout.JAVA_BYTE, i) == 0) {
        return 0;
      }
    }
    return Host.getInt(pointer);
  }
}
