package dev.yonder.protocol.stream;

/** What a worker tells its client. Codes are append-only. */
public enum Notice {
  /** Subject: an awaited frame. Value: its result. Body: what it returns. */
  REPLY(1),
  /** Subject: a posted frame that failed. Value: its result, and above bit 32 its call number. */
  FAILURE(2),
  /** Subject: the frame that asked for device data. Value: its digest. Body: the data. */
  DELIVERY(3),
  /** Body: the lines of exposed host memory that the device changed. */
  PATCH(4),
  /** Subject: a request to answer. Value: the token of the callback to run first. */
  CALLBACK(5),
  /**
   * Subject: a request to answer. Value: the packed range of host memory to send first. Body, if
   * any: the token of a callback that must have run before it is read.
   */
  FETCH(6),
  /** Body: what kernels printed. Subject: 1 if that is for standard error. */
  OUTPUT(7),
  /** Body: why the worker ends the stream. */
  FATAL(8),
  /**
   * On the second lane, also as the heartbeat. Value and subject: the bytes of the first and second
   * lane that the client need keep no longer.
   */
  ACKNOWLEDGEMENT(9),
  /** Body: a line for the program's standard error. */
  WARNING(10),
  /** A new worker has caught up with all that the client had sent and seen. */
  RESTORED(11),
  /** Asks the client to confirm at once all that came before. */
  PROGRESS(12),
  /**
   * On the second lane: the worker is about to exit. Value: 1 if the lease is being suspended, so
   * that no other worker is needed until the first lane is longer than the subject.
   */
  LEAVING(13);

  private final int code;

  Notice(int code) {
    this.code = code;
  }

  /** Whether a journaled client says on the second lane that it has taken such a notice. */
  boolean isObserved() {
    return code <= CALLBACK.code || this == OUTPUT || this == PROGRESS;
  }

  public int code() {
    return code;
  }
}
