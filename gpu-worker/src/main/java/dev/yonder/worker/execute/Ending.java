package dev.yonder.worker.execute;

/** Told that the stream is over, by whichever thread sees it first, and perhaps by others after. */
@FunctionalInterface
public interface Ending {
  void end(int exitStatus, String reason);
}
