package dev.yonder.mps.process;

import dev.yonder.protocol.handshake.PeerText;
import java.io.IOException;
import java.io.Reader;
import java.time.Duration;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Copies what a worker prints into the node's log, on a thread of its own. */
final class WorkerOutput {
  private static final Logger log = LoggerFactory.getLogger(WorkerOutput.class);

  /** Longer lines are broken, since a kernel's printf need never end one. */
  private static final int LINE_CHARACTERS = 2000;

  private final Process process;
  private final Thread thread;
  private volatile String lastMessage = "";

  WorkerOutput(Process process) {
    this.process = process;
    this.thread =
        Thread.ofPlatform().daemon().name("worker-output-" + process.pid()).unstarted(this::copy);
  }

  void start() {
    thread.start();
  }

  /** The last line that is not part of a stack trace, once the output has ended. */
  Optional<String> lastMessage(Duration timeout) throws InterruptedException {
    thread.join(timeout);
    return Optional.of(lastMessage).filter(line -> !line.isEmpty());
  }

  private void copy() {
    StringBuilder line = new StringBuilder();
    try (Reader output = process.inputReader()) {
      for (int next = output.read(); next >= 0; next = output.read()) {
        if (next != '\n') {
          line.append((char) next);
        }
        if (next == '\n' || line.length() == LINE_CHARACTERS) {
          flush(line);
        }
      }
    } catch (IOException e) {
      log.debug("worker {}: its output broke off", process.pid(), e);
    }
    flush(line);
  }

  private void flush(StringBuilder line) {
    String text = PeerText.oneLine(line.toString(), LINE_CHARACTERS);
    line.setLength(0);
    if (!text.isBlank()) {
      log.info("worker {}: {}", process.pid(), text);
      if (!text.startsWith(" ")) {
        lastMessage = text;
      }
    }
  }
}
