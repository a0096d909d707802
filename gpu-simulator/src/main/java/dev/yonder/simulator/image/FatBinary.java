package dev.yonder.simulator.image;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.abi.Result;
import io.airlift.compress.v3.Decompressor;
import io.airlift.compress.v3.lz4.Lz4JavaDecompressor;
import io.airlift.compress.v3.zstd.ZstdJavaDecompressor;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;

/**
 * nvcc's container of code for several architectures.
 *
 * <pre>
 * binary   0 u32 magic    6 u16 header size    8 u64 size of the members
 * member   0 u16 kind     4 u32 header size    8 u64 payload size    16 u32 compressed size
 *         28 u32 architecture                 40 u64 flags           56 u64 uncompressed size
 * </pre>
 */
final class FatBinary {
  static final int MAGIC = 0xBA55ED50;

  private static final int BINARY_HEADER_BYTES = 16;
  private static final int MEMBER_HEADER_BYTES = 64;
  private static final int KIND_PTX = 1;
  private static final long FLAG_LZ4 = 0x2000;
  private static final long FLAG_ZSTD = 0x8000;
  private static final int MAX_PTX_BYTES = 64 << 20;

  private FatBinary() {}

  static String ptx(long pointer, int architecture) {
    List<Member> members = members(pointer);
    return members.stream()
        .filter(member -> member.isPtx() && member.architecture() <= architecture)
        .max(Comparator.comparingInt(Member::architecture))
        .orElseThrow(
            () ->
                new DriverException(
                    Result.NO_BINARY_FOR_GPU,
                    "the fat binary holds only %s, and %s"
                        .formatted(members.stream().map(Member::name).toList(), Image.ADVICE)))
        .text();
  }

  private static List<Member> members(long pointer) {
    MemorySegment header = Host.at(pointer, BINARY_HEADER_BYTES);
    long size = header.get(JAVA_LONG_UNALIGNED, 8);
    check(header.get(JAVA_INT_UNALIGNED, 0) == MAGIC && size >= 0, "its header is wrong");
    MemorySegment rest =
        Host.at(pointer + Short.toUnsignedInt(header.get(JAVA_SHORT_UNALIGNED, 6)), size);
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

  private record Member(MemorySegment header, MemorySegment payload) {
    boolean isPtx() {
      return header.get(JAVA_SHORT_UNALIGNED, 0) == KIND_PTX;
    }

    int architecture() {
      return header.get(JAVA_INT_UNALIGNED, 28);
    }

    String name() {
      return (isPtx() ? "PTX for compute_" : "machine code for sm_") + architecture();
    }

    String text() {
      check(payload.byteSize() <= MAX_PTX_BYTES, "its PTX is larger than 64 MiB");
      long flags = header.get(JAVA_LONG_UNALIGNED, 40);
      byte[] bytes = payload.toArray(JAVA_BYTE);
      // The native decompressors would leave a temporary file behind each killed worker.
      if ((flags & FLAG_ZSTD) != 0) {
        bytes = expand(new ZstdJavaDecompressor(), bytes);
      } else if ((flags & FLAG_LZ4) != 0) {
        bytes = expand(new Lz4JavaDecompressor(), bytes);
      }
      String text = new String(bytes, UTF_8);
      int end = text.indexOf('\0');
      return end < 0 ? text : text.substring(0, end);
    }

    private byte[] expand(Decompressor decompressor, byte[] compressed) {
      int compressedSize = header.get(JAVA_INT_UNALIGNED, 16);
      long size = header.get(JAVA_LONG_UNALIGNED, 56);
      check(compressedSize > 0 && compressedSize <= compressed.length, "a member is cut short");
      check(size > 0 && size <= MAX_PTX_BYTES, "its PTX is empty or larger than 64 MiB");
      byte[] bytes = new byte[(int) size];
      try {
        decompressor.decompress(compressed, 0, compressedSize, bytes, 0, bytes.length);
      } catch (RuntimeException e) {
        throw damaged("its PTX cannot be decompressed: " + e.getMessage());
      }
      return bytes;
    }
  }
}
