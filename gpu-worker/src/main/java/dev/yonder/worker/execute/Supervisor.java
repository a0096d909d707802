package dev.yonder.worker.execute;

import dev.yonder.protocol.handshake.Message;

/** The worker's node, as the stream sees it. Any thread may call any method. */
public interface Supervisor {
  void report(Message event);

  /** The client has said goodbye, so it will not come back when its connections end. */
  void expectEnd();

  /** The stream is over. Other threads may say so again. */
  void end(int exitStatus, String reason);
}
