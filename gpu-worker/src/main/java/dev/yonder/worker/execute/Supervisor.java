package dev.yonder.worker.execute;

import dev.yonder.protocol.handshake.Message;

/** The worker's node, as the stream sees it. Any thread may call either method. */
public interface Supervisor {
  void report(Message event);

  /** The stream is over. Other threads may say so again. */
  void end(int exitStatus, String reason);
}
