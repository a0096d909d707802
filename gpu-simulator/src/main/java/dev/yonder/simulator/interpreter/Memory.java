package dev.yonder.simulator.interpreter;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_INT_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_LONG_UNALIGNED;
import static java.lang.foreign.ValueLayout.JAVA_SHORT_UNALIGNED;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.memory.AddressSpace;
import dev.yonder.simulator.memory.Region;
import dev.yonder.simulator.ptx.Space;
import java.lang.foreign.MemorySegment;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Checks every access of one running launch. Only that launch's Java thread uses it. */
final class Memory {
  private static final int CACHED_REGIONS = 64;
  private static final int GRANULE_BITS = 21;

  private final AddressSpace space;
  private final MemorySegment arguments;
  private final MemorySegment shared;
  private final @Nullable Region[] cache = new Region[CACHED_REGIONS];
  private MemorySegment located = MemorySegment.NULL;

  Memory(AddressSpace space, MemorySegment arguments, int sharedBytes) {
    this.space = space;
    this.arguments = arguments;
    this.shared = allocate(sharedBytes);
  }

  /** Zeroed heap memory, aligned for 64-bit atomics. */
  static MemorySegment allocate(int bytes) {
    return MemorySegment.ofArray(new long[Math.ceilDiv(bytes, Long.BYTES)]).asSlice(0, bytes);
  }

  /** Returns the offset of a permitted access in {@link #located}, or throws its fault. */
  long locate(Lane lane, Space named, long address, int size, boolean write) {
    long generic = Windows.toGeneric(named, address);
    Space actual =
        named == Space.GLOBAL || named == Space.CONST ? Space.GLOBAL : Windows.spaceOf(generic);
    if ((generic & (size - 1)) != 0) {
      throw fault(Result.MISALIGNED_ADDRESS, "misaligned", actual, generic, size, write);
    }
    long offset = Windows.offset(generic);
    long limit = 0;
    switch (actual) {
      case SHARED -> {
        located = shared;
        limit = shared.byteSize();
      }
      case LOCAL -> {
        located = lane.stack();
        limit = lane.frameEnd();
      }
      case PARAM -> {
        located = arguments;
        limit = write ? 0 : arguments.byteSize();
      }
      default -> {
        Region region = region(generic);
        if (region != null && region.permits(write)) {
          located = region.bytes();
          limit = located.byteSize();
          offset = generic - region.start();
        }
      }
    }
    if (offset + size > limit) {
      throw fault(Result.ILLEGAL_ADDRESS, "illegal", actual, generic, size, write);
    }
    return offset;
  }

  MemorySegment located() {
    return located;
  }

  static long read(MemorySegment bytes, long offset, int size) {
    return switch (size) {
      case Byte.BYTES -> bytes.get(JAVA_BYTE, offset);
      case Short.BYTES -> bytes.get(JAVA_SHORT_UNALIGNED, offset);
      case Integer.BYTES -> bytes.get(JAVA_INT_UNALIGNED, offset);
      default -> bytes.get(JAVA_LONG_UNALIGNED, offset);
    };
  }

  static void write(MemorySegment bytes, long offset, int size, long value) {
    switch (size) {
      case Byte.BYTES -> bytes.set(JAVA_BYTE, offset, (byte) value);
      case Short.BYTES -> bytes.set(JAVA_SHORT_UNALIGNED, offset, (short) value);
      case Integer.BYTES -> bytes.set(JAVA_INT_UNALIGNED, offset, (int) value);
      default -> bytes.set(JAVA_LONG_UNALIGNED, offset, value);
    }
  }

  private @Nullable Region region(long address) {
    int index = (int) (address >>> GRANULE_BITS) & (CACHED_REGIONS - 1);
    Region region = cache[index];
    if (region == null || !region.contains(address, 1)) {
      region = space.find(address);
      cache[index] = region;
    }
    return region;
  }

  private static DriverException fault(
      Result result, String kind, Space space, long generic, int size, boolean write) {
    return new DriverException(
        result,
        "%s %s of %d bytes at %s address 0x%x"
            .formatted(
                kind,
                write ? "write" : "read",
                size,
                space.name().toLowerCase(Locale.ROOT),
                Windows.fromGeneric(space, generic)));
  }
}
