package dev.yonder.worker.checkpoint;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;

/** The symbols and the call graph of an ELF file of device code. A damaged one throws. */
final class Cubin {
  private static final int SYMBOL_TABLE = 2;
  private static final int SYMBOL_BYTES = 24;
  private static final int IS_KERNEL = 0x10;
  private static final Pattern DATA = Pattern.compile("\\.nv\\.(global(\\.init)?|constant3)");

  private static final Pattern DATA_RELOCATIONS = Pattern.compile("\\.rela?" + DATA);

  /** A call graph is lists of pairs. Each list begins with 0 and its own number. */
  private static final int CALLS = -1;

  private static final int TAKEN_ADDRESSES = -2;

  record Caller(String name, boolean isKernel) {}

  private record Pair(int first, int second) {}

  private final MemorySegment file;
  private final List<String> sectionNames = new ArrayList<>();
  private MemorySegment symbols = MemorySegment.NULL;
  private MemorySegment strings = MemorySegment.NULL;
  private MemorySegment callGraph = MemorySegment.NULL;

  Cubin(MemorySegment file) {
    this.file = file;
    MemorySegment names = contents(section(unsigned(file, 62)));
    for (int index = 0; index < unsigned(file, 60); index++) {
      MemorySegment section = section(index);
      sectionNames.add(names.getString(section.get(JAVA_INT_UNALIGNED, 0)));
      if (sectionNames.getLast().equals(".nv.callgraph")) {
        callGraph = contents(section);
      } else if (section.get(JAVA_INT_UNALIGNED, 4) == SYMBOL_TABLE) {
        symbols = contents(section);
        strings = contents(section(section.get(JAVA_INT_UNALIGNED, 40)));
      }
    }
  }

  List<String> variables() {
    List<String> names = new ArrayList<>();
    for (int index = 0; index < symbols.byteSize() / SYMBOL_BYTES; index++) {
      int home = unsigned(symbol(index), 6);
      if (home < sectionNames.size()
          && symbol(index).get(JAVA_LONG_UNALIGNED, 16) > 0
          && DATA.matcher(sectionNames.get(home)).matches()) {
        names.add(name(index));
      }
    }
    return names;
  }

  /** Whether the loader writes addresses into its variables. */
  boolean initialisesAddresses() {
    return sectionNames.stream().anyMatch(DATA_RELOCATIONS.asMatchPredicate());
  }

  boolean takesFunctionAddresses() {
    return !list(TAKEN_ADDRESSES).isEmpty();
  }

  List<Caller> callersOf(Pattern function) {
    return list(CALLS).stream()
        .filter(call -> function.matcher(name(call.second)).matches())
        .map(
            call ->
                new Caller(
                    name(call.first), (symbol(call.first).get(JAVA_BYTE, 5) & IS_KERNEL) != 0))
        .toList();
  }

  private List<Pair> list(int number) {
    List<Pair> pairs = new ArrayList<>();
    int current = 0;
    for (long offset = 0; offset + Long.BYTES <= callGraph.byteSize(); offset += Long.BYTES) {
      int first = callGraph.get(JAVA_INT_UNALIGNED, offset);
      int second = callGraph.get(JAVA_INT_UNALIGNED, offset + 4);
      if (first == 0) {
        current = second;
      } else if (current == number) {
        pairs.add(new Pair(first, second));
      }
    }
    return pairs;
  }

  private MemorySegment symbol(int index) {
    return symbols.asSlice((long) index * SYMBOL_BYTES, SYMBOL_BYTES);
  }

  private String name(int index) {
    return strings.getString(symbol(index).get(JAVA_INT_UNALIGNED, 0));
  }

  private MemorySegment section(int index) {
    long size = unsigned(file, 58);
    return file.asSlice(file.get(JAVA_LONG_UNALIGNED, 40) + index * size, size);
  }

  private MemorySegment contents(MemorySegment section) {
    return file.asSlice(section.get(JAVA_LONG_UNALIGNED, 24), section.get(JAVA_LONG_UNALIGNED, 32));
  }

  private static int unsigned(MemorySegment segment, long offset) {
    return Short.toUnsignedInt(segment.get(JAVA_SHORT_UNALIGNED, offset));
  }
}
