package dev.yonder.simulator.interpreter;

import dev.yonder.simulator.memory.AddressSpace;
import dev.yonder.simulator.ptx.Space;

/**
 * Where the state spaces appear among generic addresses, each in a window of 4 GiB. A global or
 * constant address is its own generic address. A call's parameters are in local memory.
 */
final class Windows {
  private static final long SIZE = 1L << 32;

  static final long SHARED = AddressSpace.PRIVATE_START;
  static final long LOCAL = SHARED + SIZE;
  static final long ARGUMENTS = LOCAL + SIZE;
  static final long FUNCTIONS = ARGUMENTS + SIZE;

  private Windows() {}

  static long toGeneric(Space space, long address) {
    return switch (space) {
      case GENERIC, GLOBAL, CONST -> address;
      case SHARED -> SHARED + offset(address);
      case LOCAL -> LOCAL + offset(address);
      case PARAM -> spaceOf(address) == Space.PARAM ? address : LOCAL + offset(address);
    };
  }

  static long fromGeneric(Space space, long address) {
    return space == Space.SHARED || space == Space.LOCAL ? offset(address) : address;
  }

  static Space spaceOf(long generic) {
    long window = generic - offset(generic);
    if (window == SHARED) {
      return Space.SHARED;
    }
    if (window == LOCAL) {
      return Space.LOCAL;
    }
    return window == ARGUMENTS ? Space.PARAM : Space.GLOBAL;
  }

  static long offset(long address) {
    return address & (SIZE - 1);
  }
}
