package dev.yonder.protocol.stream;

/**
 * The call numbers of the second lane's frames, which have the layout of {@link CallFrame}. They
 * are append-only, since journals store them.
 */
public final class SideCall {
  /** No arguments. */
  public static final int HEARTBEAT = 1;

  /** The subject, value and stamp of the request that is answered, and the bytes of a fetch. */
  public static final int ANSWER = 2;

  /** A patch's number, and its lines. It belongs to the next answer. */
  public static final int PATCH = 3;

  /**
   * A notice that the client has taken: its code, subject, value and stamp, and some of its body.
   */
  public static final int OBSERVED = 4;

  /** No arguments. The client's process is ending. */
  public static final int GOODBYE = 5;

  /**
   * Only in journals, where a worker puts it: the frame that staged an image from the node's cache,
   * the image's size, an offset, and the bytes from there.
   */
  public static final int IMAGE = 20;

  private SideCall() {}
}
