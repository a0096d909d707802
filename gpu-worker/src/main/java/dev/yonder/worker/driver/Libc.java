package dev.yonder.worker.driver;

import java.lang.invoke.MethodHandle;

/** The few things that the worker needs of the C library, on Linux. */
public final class Libc {
  private static final MethodHandle MMAP = Downcalls.libc("mmap", "JJIIIJ");
  private static final MethodHandle MUNMAP = Downcalls.libc("munmap", "JJ");
  private static final MethodHandle MADVISE = Downcalls.libc("madvise", "JJI");
  private static final MethodHandle PHYSICAL_PAGES = Downcalls.libc("get_phys_pages", "");
  private static final MethodHandle PAGE_SIZE = Downcalls.libc("getpagesize", "");
  private static final MethodHandle EXIT = Downcalls.libc("_exit", "I");

  private static final int PROT_NONE = 0;
  private static final int PROT_READ_WRITE = 3;
  private static final int MAP_PRIVATE_ANONYMOUS = 0x22;
  private static final int MAP_FIXED = 0x10;
  private static final int MAP_NORESERVE = 0x4000;
  private static final int MAP_FIXED_NOREPLACE = 0x100000;
  private static final int MADV_HUGEPAGE = 14;

  private Libc() {}

  /** Claims an inaccessible range of addresses, if all of it is free. */
  public static boolean reserve(long address, long size) {
    long got = mmap(address, size, PROT_NONE, MAP_NORESERVE | MAP_FIXED_NOREPLACE);
    if (got != address && got != -1) {
      unmap(got, size); // Kernels before 4.17 take the address as a hint.
    }
    return got == address;
  }

  /** Puts zeroed memory into part of a reserved range. */
  public static boolean commit(long address, long size) {
    if (mmap(address, size, PROT_READ_WRITE, MAP_FIXED) != address) {
      return false;
    }
    preferHugePages(address, size);
    return true;
  }

  /** As {@link #map}, for memory that is about to be filled. */
  public static long mapLarge(long size) {
    long address = map(size);
    if (address != 0) {
      preferHugePages(address, size);
    }
    return address;
  }

  private static void preferHugePages(long address, long size) {
    try {
      long _ = (long) MADVISE.invokeExact(address, size, MADV_HUGEPAGE);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }

  /** Frees what was committed, and keeps the range reserved. */
  public static void decommit(long address, long size) {
    long _ = mmap(address, size, PROT_NONE, MAP_NORESERVE | MAP_FIXED);
  }

  /** Zeroed pages at any address, or 0 if there is no memory. */
  public static long map(long size) {
    return Math.max(0, mmap(0, size, PROT_READ_WRITE, 0));
  }

  public static void unmap(long address, long size) {
    try {
      long _ = (long) MUNMAP.invokeExact(address, size);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }

  public static long physicalMemoryBytes() {
    try {
      return (long) PHYSICAL_PAGES.invokeExact() * (int) (long) PAGE_SIZE.invokeExact();
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }

  /** Ends the process without exit handlers: the driver's would wait for running kernels. */
  public static void exitNow(int status) {
    try {
      long _ = (long) EXIT.invokeExact(status);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }

  private static long mmap(long address, long size, int protection, int flags) {
    try {
      return (long)
          MMAP.invokeExact(address, size, protection, flags | MAP_PRIVATE_ANONYMOUS, -1, 0L);
    } catch (Throwable t) {
      throw new AssertionError(t);
    }
  }
}
