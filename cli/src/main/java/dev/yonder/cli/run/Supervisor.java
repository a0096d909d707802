package dev.yonder.cli.run;

import java.io.IOException;
import java.io.OutputStream;
import java.util.Map;
import java.util.concurrent.CountDownLatch;

/**
 * This JVM's parent under {@code yonder run}, which starts the program and passes on its signals
 * and exit status. {@code yonder_run.cpp} says why, and describes the protocol.
 */
final class Supervisor {
  private final CountDownLatch programEnded = new CountDownLatch(1);
  private volatile boolean programStarted;

  private Supervisor() {}

  /** If the supervisor is killed before it has a program to run, this JVM exits. */
  static Supervisor attach() {
    Supervisor supervisor = new Supervisor();
    Thread.ofPlatform().daemon().name("watch-supervisor").start(supervisor::watch);
    return supervisor;
  }

  /** Runs the last arguments of the command line as a program, and returns when it has ended. */
  void runProgram(int argumentCount, Map<String, String> variables) throws InterruptedException {
    StringBuilder plan = new StringBuilder().append('\0').append(argumentCount).append('\0');
    variables.forEach((name, value) -> plan.append(name).append('=').append(value).append('\0'));
    programStarted = true;
    System.out.print(plan.append('\0'));
    System.out.flush();
    programEnded.await();
  }

  private void watch() {
    try {
      System.in.transferTo(OutputStream.nullOutputStream());
    } catch (IOException _) {
      // A broken pipe means the same as a closed one.
    }
    programEnded.countDown();
    if (!programStarted) {
      System.exit(1);
    }
  }
}
