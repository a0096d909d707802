package dev.yonder.worker.execute;

import dev.yonder.protocol.stream.Notice;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.protocol.transport.Lane;
import java.lang.foreign.Arena;

/** Tells the client, on the second lane, how much of each lane it may drop. Thread-safe. */
final class Acknowledger {
  private final NoticeWriter notices;
  private long calls;
  private long side;

  Acknowledger(Arena arena, Lane lane) {
    notices = new NoticeWriter(arena, lane);
  }

  synchronized void acknowledge(long callsPosition, long sidePosition) {
    calls = Math.max(calls, callsPosition);
    side = Math.max(side, sidePosition);
    notices.send(Notice.ACKNOWLEDGEMENT, side, calls);
  }

  void leave(boolean suspending, long position) {
    notices.send(Notice.LEAVING, position, suspending ? 1 : 0);
  }

  /** The client may see this lane end first, so it too carries the reason. */
  void endWith(String reason) {
    notices.sendText(Notice.FATAL, reason);
  }
}
