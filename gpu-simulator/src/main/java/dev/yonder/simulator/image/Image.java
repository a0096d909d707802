package dev.yonder.simulator.image;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.image.FatBinary.Member;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.util.Comparator;
import java.util.List;

/** Tells PTX text, a fat binary, its wrapper and machine code apart. */
public final class Image {
  private static final String ADVICE = "the simulator runs only PTX: compile with -arch=compute_75";

  private static final int WRAPPER_MAGIC = 0x466243B1;
  private static final int WRAPPER_BINARY_OFFSET = 8;
  private static final int ELF_MAGIC = 0x464C457F;

  private static final int MAX_PTX_BYTES = 64 << 20;

  private Image() {}

  /** The PTX in the image at {@code pointer} that best suits an architecture such as 75. */
  public static String ptx(long pointer, int architecture) {
    return switch (magic(pointer)) {
      case WRAPPER_MAGIC ->
          ptxInFatBinary(Host.getLong(pointer + WRAPPER_BINARY_OFFSET), architecture);
      case FatBinary.MAGIC -> ptxInFatBinary(pointer, architecture);
      case ELF_MAGIC ->
          throw new DriverException(
              Result.NO_BINARY_FOR_GPU, "the image is machine code (a cubin), and " + ADVICE);
      default -> Host.getString(pointer);
    };
  }

  private static String ptxInFatBinary(long pointer, int architecture) {
    List<Member> members = FatBinary.members(Host.at(pointer, Long.MAX_VALUE));
    Member best =
        members.stream()
            .filter(member -> member.isPtx() && member.architecture() <= architecture)
            .max(Comparator.comparingInt(Member::architecture))
            .orElseThrow(
                () ->
                    new DriverException(
                        Result.NO_BINARY_FOR_GPU,
                        "the fat binary holds only %s, and %s"
                            .formatted(members.stream().map(Member::name).toList(), ADVICE)));
    try (Arena arena = Arena.ofConfined()) {
      String text =
          new String(best.code(arena, MAX_PTX_BYTES).toArray(ValueLayout.JAVA_BYTE), UTF_8);
      int end = text.indexOf('\0');
      return end < 0 ? text : text.substring(0, end);
    }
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
