package dev.yonder.simulator.driver;

import dev.yonder.simulator.SimulatedDevice;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.interpreter.Dimensions;
import dev.yonder.simulator.interpreter.Kernel;

/** The limits of compute capability 7.5. A feature that the simulator lacks is reported absent. */
final class DeviceAttributes {
  static final int WARP_SIZE = 32;
  static final int MAX_THREADS_PER_BLOCK = 1024;
  static final int MAX_THREADS_PER_MULTIPROCESSOR = 1024;
  static final int MAX_BLOCKS_PER_MULTIPROCESSOR = 16;
  static final int SHARED_BYTES_PER_BLOCK = Kernel.MAX_STATIC_SHARED_BYTES;
  static final int SHARED_BYTES_PER_MULTIPROCESSOR = 64 << 10;
  static final int ARCHITECTURE = SimulatedDevice.MAJOR * 10 + SimulatedDevice.MINOR;
  static final Dimensions MAX_BLOCK = new Dimensions(1024, 1024, 64);
  static final Dimensions MAX_GRID = new Dimensions(Integer.MAX_VALUE, 65_535, 65_535);

  /** CU_DEVICE_ATTRIBUTE_MAX. */
  private static final int END = 148;

  private DeviceAttributes() {}

  static int get(int attribute) {
    DriverException.requireValid(attribute > 0 && attribute < END);
    return switch (attribute) {
      case 1 -> MAX_THREADS_PER_BLOCK;
      case 2 -> MAX_BLOCK.x();
      case 3 -> MAX_BLOCK.y();
      case 4 -> MAX_BLOCK.z();
      case 5 -> MAX_GRID.x();
      case 6 -> MAX_GRID.y();
      case 7 -> MAX_GRID.z();
      case 8 -> SHARED_BYTES_PER_BLOCK;
      case 9 -> 64 << 10; // constant memory
      case 10 -> WARP_SIZE;
      case 11 -> Integer.MAX_VALUE; // pitch
      case 12, 82 -> 64 << 10; // registers of a block, of a multiprocessor
      case 13, 36 -> 1_000_000; // core and memory clocks, in kHz
      case 14, 30 -> 512; // texture and surface alignment
      case 15, 31 -> 1; // overlapped copies, concurrent kernels
      case 16 -> SimulatedDevice.MULTIPROCESSORS;
      case 19, 91, 99, 113 -> 1; // host memory: mapped, same address, registered, read-only
      case 21, 22, 70 -> 131_072; // from here to 77, sizes of textures and surfaces
      case 23, 56, 71 -> 65_536;
      case 24, 25, 26, 58, 59, 60 -> 16_384;
      case 27, 28, 42, 45, 46, 49, 52, 53, 55, 57, 61, 63, 64, 66, 67, 73, 74, 77 -> 32_768;
      case 29, 43, 62, 65 -> 2048;
      case 47, 48 -> 8192;
      case 54, 68 -> 2046;
      case 69 -> 1 << 28;
      case 72 -> 2_097_120;
      case 37 -> 256; // memory bus width
      case 38 -> 4 << 20; // L2 cache
      case 39 -> MAX_THREADS_PER_MULTIPROCESSOR;
      case 40 -> 2; // copy engines
      case 41, 102 -> 1; // unified addressing, virtual memory management
      case 103 -> 1; // memory can be exported as a file descriptor
      case 51 -> 32; // texture pitch alignment
      case 75 -> SimulatedDevice.MAJOR;
      case 76 -> SimulatedDevice.MINOR;
      case 78, 79, 80, 90 -> 1; // stream priorities, global and local L1 caches, preemption
      case 81, 97 -> SHARED_BYTES_PER_MULTIPROCESSOR; // also a block's, if it opts in
      case 87 -> 32; // speed of single over double precision
      case 106 -> MAX_BLOCKS_PER_MULTIPROCESSOR;
      case 112, 121 -> 1; // sparse arrays, deferred mapping
      case 122 -> 1; // 64-bit stream memory operations
      case 126 -> 1; // memory synchronisation domains
      case 131, 134 -> -1; // NUMA nodes
      case 136 -> DecompressCalls.SNAPPY;
      case 137 -> DecompressCalls.MAX_BYTES;
      case 141, 145 -> 1; // physical memory on the host
      default -> 0;
    };
  }
}
