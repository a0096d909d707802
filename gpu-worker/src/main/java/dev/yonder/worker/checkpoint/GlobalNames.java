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
 * Kernels may write one that the program never asks for. Every access is bounds-checked, so a
 * damaged image throws.
 */
public final class GlobalNames {
  private static final int FAT_BINARY_MAGIC = 0xBA55ED50;
  private static final int ELF_MAGIC = 0x464c457f;
  private static final int KIND_PTX = 1;
  private static final int KIND_ELF = 2;
  private static final long FLAG_LZ4 = 0x2000;
  private static final long FLAG_ZSTD = 0x8000;
  private static final int SYMBOL_TABLE = 2;
  private static final int SYMBOL_BYTES = 24;
  private static final long TAKEN_ADDRESSES = -2L << 32;
  private static final Pattern SECTION = Pattern.compile("\\.nv\\.(global(\\.init)?|constant3)");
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
  private boolean takesFunctionAddresses;

  private GlobalNames() {}

  /** Whether a checkpoint leaves the global's bytes alone. */
  public static boolean isFixed(String name) {
    return FIXED.matcher(name).matches();
  }

  public Set<String> names() {
    return names;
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
      addElfNames(code);
      return;
    }
    Matcher declaration = DECLARATION.matcher(new String(code.toArray(JAVA_BYTE), ISO_8859_1));
    while (declaration.find()) {
      names.add(declaration.group(1));
    }
  }

  private void addElfNames(MemorySegment file) {
    int count = unsigned(file, 60);
    MemorySegment sectionNames = contents(file, section(file, unsigned(file, 62)));
    for (int index = 0; index < count; index++) {
      MemorySegment section = section(file, index);
      if (sectionNames.getString(section.get(JAVA_INT_UNALIGNED, 0)).equals(".nv.callgraph")) {
        takesFunctionAddresses =
            takesFunctionAddresses || listsTakenAddresses(contents(file, section));
      }
      if (section.get(JAVA_INT_UNALIGNED, 4) != SYMBOL_TABLE) {
        continue;
      }
      MemorySegment symbols = contents(file, section);
      MemorySegment strings = contents(file, section(file, section.get(JAVA_INT_UNALIGNED, 40)));
      for (long symbol = 0; symbol < symbols.byteSize(); symbol += SYMBOL_BYTES) {
        int home = unsigned(symbols, symbol + 6);
        if (home < count
            && symbols.get(JAVA_LONG_UNALIGNED, symbol + 16) > 0
            && SECTION
                .matcher(sectionNames.getString(section(file, home).get(JAVA_INT_UNALIGNED, 0)))
                .matches()) {
          names.add(strings.getString(symbols.get(JAVA_INT_UNALIGNED, symbol)));
        }
      }
    }
  }

  /** A call graph is lists of pairs. Each begins with 0 and its own negative number. */
  private static boolean listsTakenAddresses(MemorySegment graph) {
    for (long pair = 0; pair + 2 * Long.BYTES <= graph.byteSize(); pair += Long.BYTES) {
      if (graph.get(JAVA_LONG_UNALIGNED, pair) == TAKEN_ADDRESSES) {
        return graph.get(JAVA_INT_UNALIGNED, pair + Long.BYTES) != 0;
      }
    }
    return false;
  }

  private static MemorySegment section(MemorySegment file, int index) {
    long size = unsigned(file, 58);
    return file.asSlice(file.get(JAVA_LONG_UNALIGNED, 40) + index * size, size);
  }

  private static MemorySegment contents(MemorySegment file, MemorySegment section) {
    return file.asSlice(section.get(JAVA_LONG_UNALIGNED, 24), section.get(JAVA_LONG_UNALIGNED, 32));
  }

  private static int unsigned(MemorySegment segment, long offset) {
    return Short.toUnsignedInt(segment.get(JAVA_SHORT_UNALIGNED, offset));
  }
}
