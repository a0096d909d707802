package dev.yonder.protocol.handshake;

/** The versions of the call stream that this build speaks. */
public final class ProtocolVersion {
  public static final int OLDEST = 1;
  public static final int NEWEST = 1;

  private ProtocolVersion() {}

  /** The newest version that both this build and a client with the given range speak. */
  public static int agree(long clientOldest, long clientNewest) throws RefusedException {
    long agreed = Math.min(clientNewest, NEWEST);
    if (agreed < Math.max(clientOldest, OLDEST)) {
      throw new RefusedException(
          RefusalCode.VERSION,
          "no protocol version in common: the client speaks %d to %d and the server %d to %d; upgrade the %s"
              .formatted(
                  clientOldest,
                  clientNewest,
                  OLDEST,
                  NEWEST,
                  clientOldest > NEWEST ? "server" : "client"));
    }
    return (int) agreed;
  }
}
