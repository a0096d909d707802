package dev.yonder.worker.checkpoint;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.airlift.compress.v3.Decompressor;
import io.airlift.compress.v3.lz4.Lz4JavaDecompressor;
import io.airlift.compress.v3.zstd.ZstdJavaDecompressor;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Finds the names of an image's global and constant variables, which the driver cannot list.
 * Kernels may write one that the program never asks for. It also finds what else of the driver's
 * choosing they may put in memory. Every access is bounds-checked, so a damaged image throws.
 */
public final class GlobalNames {
  private static final int FAT_BINARY_MAGIC = 0xBA55ED50;
  private static final int ELF_MAGIC = 0x464c457f;
  private static final int KIND_PTX = 1;
  private static final int KIND_ELF = 2;
  private static final long FLAG_LZ4 = 0x2000;
  private static final long FLAG_ZSTD = 0x8000;
  private static final Pattern ALLOCATOR = Pattern.compile("malloc|__nv_aligned_device_malloc\\w*");
  private static final Pattern ALLOCATOR_DECLARATION =
      Pattern.compile("\\.extern\\s+\\.func\\s*\\([^)]*\\)\\s*(?:" + ALLOCATOR + ")\\b");
  private static final Pattern DECLARATION =
      Pattern.compile(
          "^\\s*(?:\\.(?:visible|weak|common)\\s+)?\\.(?:global|const)\\s+"
              + "(?:\\.\\S+\\s+(?:\\d+\\s+)?)+([\\w$]+)",
          Pattern.MULTILINE);

  /** Strings and virtual tables never change, and the latter hold this load's own addresses. */
  private static final Pattern FIXED = Pattern.compile("\\$str.*|__unnamed_.*|_ZT[VTC].*");

  private record Member(MemorySegment header, MemorySegment payload) {
    int kind() {
      return header.get(JAVA_SHORT_UNALIGNED, 0);
    }

    int major() {
      return header.get(JAVA_INT_UNALIGNED, 28) / 10;
    }
  }

  private final Set<String> names = new TreeSet<>();
  private final Set<String> allocating = new TreeSet<>();
  private boolean anyAllocates;
  private boolean initialisesAddresses;
  private boolean takesFunctionAddresses;

  private GlobalNames() {}

  /** Whether a checkpoint leaves the global's bytes alone. */
  public static boolean isFixed(String name) {
    return FIXED.matcher(name).matches();
  }

  public Set<String> names() {
    return names;
  }

  /** Whether a variable may start as the address of another. */
  public boolean initialisesAddresses() {
    return initialisesAddresses;
  }

  /** Whether some kernel may allocate from the device's heap. */
  public boolean usesHeap() {
    return anyAllocates || !allocating.isEmpty();
  }

  public boolean usesHeap(String kernel) {
    return anyAllocates || allocating.contains(kernel);
  }

  /**
   * Whether pointers to its functions are addresses. That is so in code that was linked; elsewhere
   * they are small numbers, the same in every load.
   */
  public boolean takesFunctionAddresses() {
    return takesFunctionAddresses;
  }

  /** For a device of this major compute capability. */
  public static GlobalNames in(MemorySegment image, int major) {
    GlobalNames found = new GlobalNames();
    if (magic(image) == FAT_BINARY_MAGIC) {
      List<Member> members = members(image);
      List<Member> code =
          members.stream()
              .filter(each -> each.kind() == KIND_ELF && each.major() == major)
              .toList();
      for (Member member : code.isEmpty() ? members : code) {
        if (!code.isEmpty() || (member.kind() == KIND_PTX && member.major() <= major)) {
          try (Arena arena = Arena.ofConfined()) {
            found.addNames(expand(member, arena));
          }
        }
      }
    } else {
      found.addNames(image);
    }
    return found;
  }

  private static int magic(MemorySegment image) {
    return image.byteSize() < Integer.BYTES ? 0 : image.get(JAVA_INT_UNALIGNED, 0);
  }

  private static List<Member> members(MemorySegment binary) {
    List<Member> members = new ArrayList<>();
    MemorySegment rest =
        binary.asSlice(binary.get(JAVA_SHORT_UNALIGNED, 6), binary.get(JAVA_LONG_UNALIGNED, 8));
    while (rest.byteSize() > 0) {
      long headerBytes = Math.max(16, rest.get(JAVA_INT_UNALIGNED, 4));
      long payloadBytes = rest.get(JAVA_LONG_UNALIGNED, 8);
      members.add(
          new Member(rest.asSlice(0, headerBytes), rest.asSlice(headerBytes, payloadBytes)));
      rest = rest.asSlice(headerBytes + payloadBytes);
    }
    return members;
  }

  private static MemorySegment expand(Member member, Arena arena) {
    long flags = member.header.get(JAVA_LONG_UNALIGNED, 40);
    if ((flags & (FLAG_LZ4 | FLAG_ZSTD)) == 0) {
      return member.payload;
    }
    Decompressor decompressor =
        (flags & FLAG_ZSTD) != 0 ? new ZstdJavaDecompressor() : new Lz4JavaDecompressor();
    MemorySegment expanded = arena.allocate(member.header.get(JAVA_LONG_UNALIGNED, 56));
    decompressor.decompress(
        member.payload.asSlice(0, member.header.get(JAVA_INT_UNALIGNED, 16)), expanded);
    return expanded;
  }

  private void addNames(MemorySegment code) {
    if (magic(code) == ELF_MAGIC) {
      Cubin cubin = new Cubin(code);
      names.addAll(cubin.variables());
      initialisesAddresses = initialisesAddresses || cubin.initialisesAddresses();
      takesFunctionAddresses = takesFunctionAddresses || cubin.takesFunctionAddresses();
      for (Cubin.Caller caller : cubin.callersOf(ALLOCATOR)) {
        anyAllocates = anyAllocates || !caller.isKernel();
        allocating.add(caller.name());
      }
      return;
    }
    String text = new String(code.toArray(JAVA_BYTE), ISO_8859_1);
    anyAllocates = anyAllocates || ALLOCATOR_DECLARATION.matcher(text).find();
    initialisesAddresses = initialisesAddresses || text.contains("generic(");
    Matcher declaration = DECLARATION.matcher(text);
    while (declaration.find()) {
      names.add(declaration.group(1));
    }
  }
}
