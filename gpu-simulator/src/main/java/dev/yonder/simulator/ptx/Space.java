package dev.yonder.simulator.ptx;

import java.util.Optional;

/** PTX's state spaces, and the generic addressing that spans them. */
public enum Space {
  GENERIC,
  GLOBAL,
  CONST,
  SHARED,
  LOCAL,
  PARAM;

  /** By its name without the dot. */
  public static Optional<Space> named(String name) {
    return Optional.ofNullable(
        switch (name) {
          case "global" -> GLOBAL;
          case "const" -> CONST;
          case "shared", "shared::cta" -> SHARED;
          case "local" -> LOCAL;
          case "param", "param::entry", "param::func" -> PARAM;
          default -> null;
        });
  }
}
