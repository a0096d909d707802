package dev.yonder.protocol.stream;

/**
 * Knows where a large frame's bytes are going, so that they can be read straight to there. It is
 * asked once all earlier frames have been given out.
 */
public interface Landing {
  /** The bytes before the call's only tail, whose length is the last of them; or else 0. */
  int frontBytes(int call);

  /** Where to put the tail of a frame whose front has arrived, or 0 to leave it in the frame. */
  long place(CallFrame frame, int length);
}
