package dev.yonder.simulator.image;

import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import io.airlift.compress.v3.Decompressor;
import io.airlift.compress.v3.lz4.Lz4JavaDecompressor;
import io.airlift.compress.v3.zstd.ZstdJavaDecompressor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * nvcc's container of code for several architectures. The worker reads it too, to find an image's
 * globals. A damaged one throws a {@link DriverException} that says what is wrong.
 *
 * <pre>
 * binary   0 u32 magic    6 u16 header size    8 u64 size of the members
 * member   0 u16 kind     4 u32 header size    8 u64 payload size    16 u32 compressed size
 *         28 u32 architecture                 40 u64 flags           56 u64 uncompressed size
 * </pre>
 */
public final class FatBinary {
  public static final int MAGIC = 0xBA55ED50;

  private static final int BINARY_HEADER_BYTES = 16;
  private static final int MEMBER_HEADER_BYTES = 64;
  private static final int KIND_PTX = 1;
  private static final int KIND_ELF = 2;
  private static final long FLAG_LZ4 = 0x2000;
  private static final long FLAG_ZSTD = 0x8000;

  private FatBinary() {}

  /** The segment may go on past the binary. */
  public static List<Member> members(MemorySegment binary) {
    check(binary.byteSize() >= BINARY_HEADER_BYTES, "its header is cut short");
    int start = Short.toUnsignedInt(binary.get(JAVA_SHORT_UNALIGNED, 6));
    long size = binary.get(JAVA_LONG_UNALIGNED, 8);
    check(
        binary.get(JAVA_INT_UNALIGNED, 0) == MAGIC
            && size >= 0
            && size <= binary.byteSize() - start,
        "its header is wrong");
    MemorySegment rest = binary.asSlice(start, size);
    List<Member> members = new ArrayList<>();
    while (rest.byteSize() > 0) {
      check(rest.byteSize() >= MEMBER_HEADER_BYTES, "a member's header is cut short");
      long headerSize = rest.get(JAVA_INT_UNALIGNED, 4);
      long payloadSize = rest.get(JAVA_LONG_UNALIGNED, 8);
      check(
          headerSize >= MEMBER_HEADER_BYTES
              && payloadSize >= 0
              && payloadSize <= rest.byteSize() - headerSize,
          "a member does not fit in it");
      members.add(new Member(rest.asSlice(0, headerSize), rest.asSlice(headerSize, payloadSize)));
      rest = rest.asSlice(headerSize + payloadSize);
    }
    return members;
  }

  private static void check(boolean condition, String problem) {
    if (!condition) {
      throw damaged(problem);
    }
  }

  private static DriverException damaged(String problem) {
    return new DriverException(Result.INVALID_IMAGE, "the fat binary is damaged: " + problem);
  }

  /** Code for one architecture. */
  public record Member(MemorySegment header, MemorySegment payload) {
    public boolean isPtx() {
      return header.get(JAVA_SHORT_UNALIGNED, 0) == KIND_PTX;
    }

    public boolean isMachineCode() {
      return header.get(JAVA_SHORT_UNALIGNED, 0) == KIND_ELF;
    }

    /** Such as 75. */
    public int architecture() {
      return header.get(JAVA_INT_UNALIGNED, 28);
    }

    /** Its code, which is in the arena if it was compressed. */
    public MemorySegment code(Arena arena, long maxBytes) {
      long flags = header.get(JAVA_LONG_UNALIGNED, 40);
      boolean compressed = (flags & (FLAG_LZ4 | FLAG_ZSTD)) != 0;
      long size = compressed ? header.get(JAVA_LONG_UNALIGNED, 56) : payload.byteSize();
      check(size >= 0 && size <= maxBytes, "a member is larger than " + maxBytes + " bytes");
      if (!compressed) {
        return payload;
      }
      int compressedSize = header.get(JAVA_INT_UNALIGNED, 16);
      check(compressedSize > 0 && compressedSize <= payload.byteSize(), "a member is cut short");
      check(size > 0, "a compressed member is empty");
      // The native decompressors would leave a temporary file behind each killed worker.
      Decompressor decompressor =
          (flags & FLAG_ZSTD) != 0 ? new ZstdJavaDecompressor() : new Lz4JavaDecompressor();
      MemorySegment code = arena.allocate(size);
      try {
        decompressor.decompress(payload.asSlice(0, compressedSize), code);
      } catch (RuntimeException e) {
        throw damaged("a member cannot be decompressed: " + e.getMessage());
      }
      return code;
    }

    String name() {
      return (isPtx() ? "PTX for compute_" : "machine code for sm_") + architecture();
    }
  }
}
