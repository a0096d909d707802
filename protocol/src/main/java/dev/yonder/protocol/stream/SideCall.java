package dev.yonder.protocol.stream;

/** The call numbers of the second lane's frames, which have the layout of {@link CallFrame}. */
public final class SideCall {
  /** No arguments. */
  public static final int HEARTBEAT = 1;

  /** The request that is answered. All bytes that belong to the answer came before it. */
  public static final int ANSWER = 2;

  /** An address in pinned memory, and bytes for it. */
  public static final int HOST_WRITE = 3;

  /** A patch's number, and its lines. */
  public static final int PATCH = 4;

  private SideCall() {}
}
