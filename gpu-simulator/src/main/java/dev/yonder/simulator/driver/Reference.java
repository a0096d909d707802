package dev.yonder.simulator.driver;

/** A texture or surface reference. It keeps what it is told, and no kernel here can use it. */
final class Reference {
  private static final int CLAMP = 1;
  private static final int FORMAT_FLOAT = 0x20;

  final boolean isSurface;
  final int[] addressModes = {CLAMP, CLAMP, CLAMP};
  final byte[] borderColor = new byte[16];
  int format = FORMAT_FLOAT;
  int channels = 1;
  int filter;
  int mipmapFilter;
  float levelBias;
  float lowestLevel;
  float highestLevel;
  int anisotropy;
  int flags;

  Reference(boolean isSurface) {
    this.isSurface = isSurface;
  }
}
