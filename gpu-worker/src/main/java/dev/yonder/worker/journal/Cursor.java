package dev.yonder.worker.journal;

import java.nio.ByteBuffer;

/** A point in both lanes: the bytes and the frames that came before it. */
public record Cursor(long calls, long callFrames, long side, long sideFrames) {
  public static final Cursor START = new Cursor(0, 0, 0, 0);
  static final int BYTES = 4 * Long.BYTES;

  static Cursor read(ByteBuffer buffer) {
    return new Cursor(buffer.getLong(), buffer.getLong(), buffer.getLong(), buffer.getLong());
  }

  void write(ByteBuffer buffer) {
    buffer.putLong(calls).putLong(callFrames).putLong(side).putLong(sideFrames);
  }
}
