package dev.yonder.worker.execute;

/** The sizes of the driver's array formats. */
final class ArrayFormats {
  /** A compressed format's elements are blocks of this many texels in each direction. */
  static final int BLOCK_TEXELS = 4;

  private ArrayFormats() {}

  static boolean isCompressed(int format) {
    return format >= 0x91 && format <= 0x9e;
  }

  /** The bytes of one element, or 0 for a video format. */
  static int elementBytes(int format, int channels) {
    return switch (format) {
      case 0x01, 0x08 -> channels; // 8-bit integers
      case 0x02, 0x09, 0x10 -> 2 * channels; // 16-bit integers, and half precision
      case 0x03, 0x0a, 0x20 -> 4 * channels; // 32-bit integers, and single precision
      case 0xc0, 0xc6 -> 1; // from here on, normalized integers
      case 0xc1, 0xc3, 0xc7, 0xc9 -> 2;
      case 0xc2, 0xc4, 0xc8, 0xca, 0x50 -> 4;
      case 0xc5, 0xcb -> 8;
      case 0x91, 0x92, 0x97, 0x98 -> 8; // BC1 and BC4
      default -> isCompressed(format) ? 16 : 0;
    };
  }
}
