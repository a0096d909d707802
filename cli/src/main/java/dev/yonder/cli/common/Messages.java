package dev.yonder.cli.common;

/** The CLI's own messages. They go to standard error, which leaves standard output to results. */
public final class Messages {
  private Messages() {}

  public static void say(String message) {
    System.err.println("yonder: " + message);
  }
}
