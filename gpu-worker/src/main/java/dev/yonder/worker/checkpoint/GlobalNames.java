package dev.yonder.worker.checkpoint;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import dev.yonder.simulator.image.FatBinary;
import dev.yonder.simulator.image.FatBinary.Member;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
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
  private static final int ELF_MAGIC = 0x464c457f;
  private static final long MAX_CODE_BYTES = 4L << 30;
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
    if (magic(image) == FatBinary.MAGIC) {
      List<Member> members = FatBinary.members(image);
      List<Member> code =
          members.stream()
              .filter(each -> each.isMachineCode() && each.architecture() / 10 == major)
              .toList();
      for (Member member : code.isEmpty() ? members : code) {
        if (!code.isEmpty() || (member.isPtx() && member.architecture() / 10 <= major)) {
          try (Arena arena = Arena.ofConfined()) {
            found.addNames(member.code(arena, MAX_CODE_BYTES));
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
