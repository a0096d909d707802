package dev.yonder.api.table;

/**
 * One argument of a call.
 *
 * @param detail what stood in angle brackets after the type, or the empty string
 */
public record Argument(Role role, Type type, String detail, String name) {
  /** What the call does with an argument. */
  public enum Role {
    IN,
    /** The value that a setting sets. */
    VALUE,
    OUT,
    /** A result whose pointer may be null. */
    OPTIONAL,
    /** A handle that the call creates. */
    NEW,
    /** A handle that the call destroys. */
    END
  }

  public boolean isResult() {
    return role == Role.OUT || role == Role.OPTIONAL;
  }

  /** Whether the caller passes a pointer for the driver to write through. */
  public boolean isWritten() {
    return isResult() || role == Role.NEW;
  }

  /** The bytes that the argument takes in the C ABI. */
  public int size() {
    return isWritten() ? Long.BYTES : type.size();
  }

  /** The slots of 8 bytes that a result takes in a reply. */
  public int slots() {
    return type == Type.BYTES ? Math.ceilDiv(Integer.parseInt(detail), Long.BYTES) : 1;
  }

  public String cppType() {
    if (type == Type.BYTES && isResult()) {
      return "void*";
    }
    if (type == Type.PTR) {
      return detail + "*";
    }
    return isWritten() ? type.cppType() + "*" : type.cppType();
  }
}
