package dev.yonder.api.table;

/** What an argument holds. */
public enum Type {
  U8("uint8_t", 1),
  U16("uint16_t", 2),
  U32("uint32_t", 4),
  I32("int32_t", 4),
  F32("float", 4),
  U64("uint64_t", 8),
  DEVICE("int32_t", 4),
  /** The address of memory that the device may reach; its detail says how many bytes. */
  RANGE("uint64_t", 8),
  STR("const char*", 8),
  /** A pointer to a structure that holds no pointer or handle; its detail gives the size. */
  BYTES("const void*", 8),
  /** Bytes of any length; only in frames. */
  BLOB("Bytes", 8),
  /** A pointer that only hand-written code follows; its detail is the C++ type pointed to. */
  PTR("void*", 8),
  /** An IPC handle, passed by value; only for hand-written code. */
  TICKET("IpcHandle", 64),
  CONTEXT,
  STREAM,
  EVENT,
  MODULE,
  LIBRARY,
  KERNEL,
  FUNCTION,
  GRAPH,
  NODE,
  EXEC,
  PHYSICAL,
  ARRAY,
  MIPMAP,
  POOL,
  TEXTURE,
  SURFACE,
  TEXREF,
  SURFREF,
  /** Memory that another process or API made. */
  IMPORT,
  LINK,
  USEROBJECT,
  /** A green context. */
  GREEN;

  private static final String HANDLE = "Handle";

  private final String cppType;
  private final int size;

  Type() {
    this(HANDLE, 8);
  }

  Type(String cppType, int size) {
    this.cppType = cppType;
    this.size = size;
  }

  public String cppType() {
    return cppType;
  }

  /** The bytes that a value takes in the C ABI. */
  public int size() {
    return size;
  }

  public boolean isHandle() {
    return cppType.equals(HANDLE);
  }

  /** Whether a frame carries the value after its fixed slots, with its length in the slot. */
  public boolean isTail() {
    return this == STR || this == BYTES || this == BLOB;
  }

  /** Whether an object of this type, made from one of the other type, ends with it. */
  public boolean livesIn(Type owner) {
    return switch (this) {
      case ARRAY -> owner == MIPMAP || owner == ARRAY;
      case TEXREF, SURFREF -> owner == MODULE;
      case FUNCTION -> owner == MODULE || owner == KERNEL;
      case KERNEL, MODULE -> owner == LIBRARY;
      case NODE -> owner == GRAPH;
      case GRAPH -> owner == NODE;
      default -> false;
    };
  }
}
