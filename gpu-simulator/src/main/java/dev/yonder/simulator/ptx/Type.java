package dev.yonder.simulator.ptx;

import java.util.Arrays;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;

/** PTX's fundamental types. A value of any of them is kept in the low bits of a long. */
public enum Type {
  PRED(1),
  B8(8),
  B16(16),
  B32(32),
  B64(64),
  U8(8),
  U16(16),
  U32(32),
  U64(64),
  S8(8),
  S16(16),
  S32(32),
  S64(64),
  F16(16),
  F32(32),
  F64(64);

  private static final Map<String, Type> BY_NAME =
      Arrays.stream(values())
          .collect(Collectors.toUnmodifiableMap(t -> t.name().toLowerCase(Locale.ROOT), t -> t));

  private final int bits;
  private final boolean signed;

  Type(int bits) {
    this.bits = bits;
    this.signed = name().startsWith("S");
  }

  /** By its name without the dot, such as {@code u32}. */
  public static Optional<Type> named(String name) {
    return Optional.ofNullable(BY_NAME.get(name));
  }

  public int bits() {
    return bits;
  }

  public int bytes() {
    return Math.ceilDiv(bits, Byte.SIZE);
  }

  public boolean isSigned() {
    return signed;
  }

  public boolean isFloat() {
    return this == F16 || this == F32 || this == F64;
  }

  /** Keeps this type's bits, and fills the rest with its sign or with zeros. */
  public long extend(long value) {
    int unused = Long.SIZE - bits;
    return signed ? value << unused >> unused : value << unused >>> unused;
  }

  /** Keeps this type's bits, and clears the rest. */
  public long truncate(long value) {
    return value & (-1L >>> (Long.SIZE - bits));
  }

  /** Orders two extended integers. */
  public int compare(long a, long b) {
    return signed ? Long.compare(a, b) : Long.compareUnsigned(a, b);
  }
}
