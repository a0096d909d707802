package dev.yonder.api.table;

/** How a call travels. */
public enum Mode {
  /** Answered in the client. */
  LOCAL,
  /** Sent without waiting. */
  POSTED,
  /** Sent and waited for. */
  AWAITED,
  /** Awaited once, then answered from memory until a setting of the same object changes. */
  CACHED,
  /**
   * Local when it repeats the current value, posted when the driver took it before, else awaited.
   */
  SETTING,
  /** Another name for a call with the same signature. */
  ALIAS,
  /** Exported, and answered with an error that names it. */
  UNSUPPORTED,
  /** A frame of the stream that is not a driver call, and so is not exported. */
  FRAME
}
