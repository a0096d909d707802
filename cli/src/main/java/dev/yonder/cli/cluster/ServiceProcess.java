package dev.yonder.cli.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;

import dev.yonder.cli.common.CommandFailure;
import java.io.IOException;
import java.io.Reader;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;

/** A service that cannot outlive this process, however this process ends. */
final class ServiceProcess {
  /**
   * Becomes the service, beside a watcher that reads a pipe from the CLI. When the pipe closes, the
   * watcher asks the service to stop, gives it five seconds, and kills the process group with any
   * workers left in it. The group is the service's own, so Ctrl-C does not reach it either.
   */
  private static final String TETHER =
      """
      exec 3<&0 </dev/null
      {
        read -r _ <&3
        kill -TERM $$
        tenths=0
        while [ $tenths -lt 50 ] && kill -0 $$; do sleep 0.1; tenths=$((tenths + 1)); done
        kill -KILL 0
      } >/dev/null 2>&1 &
      exec "$@" 3<&-
      """;

  private static final int LOG_LINES_SHOWN = 20;

  private final String name;
  private final Process process;
  private final Path log;
  private final Path readyFile;

  private ServiceProcess(String name, Process process, Path log, Path readyFile) {
    this.name = name;
    this.process = process;
    this.log = log;
    this.readyFile = readyFile;
  }

  static ServiceProcess start(
      String name, List<String> command, Map<String, String> environment, Path log, Path readyFile)
      throws IOException {
    Files.deleteIfExists(readyFile);
    List<String> tethered = new ArrayList<>(List.of("setsid", "sh", "-c", TETHER, name));
    tethered.addAll(command);
    ProcessBuilder builder =
        new ProcessBuilder(tethered).redirectErrorStream(true).redirectOutput(log.toFile());
    builder.environment().clear();
    builder.environment().putAll(environment);
    return new ServiceProcess(name, builder.start(), log, readyFile);
  }

  /** Throws {@link CommandFailure} if the service has exited. */
  boolean isReady() throws IOException {
    if (!process.isAlive()) {
      throw failure("exited with status " + process.exitValue() + " while starting");
    }
    return Files.exists(readyFile);
  }

  /** What the service wrote in its ready file. */
  Properties readyProperties() throws IOException {
    Properties properties = new Properties();
    try (Reader reader = Files.newBufferedReader(readyFile)) {
      properties.load(reader);
    }
    return properties;
  }

  CommandFailure failure(String problem) throws IOException {
    // Stack frames would crowd out the lines that name the cause.
    List<String> lines =
        new String(Files.readAllBytes(log), UTF_8)
            .lines()
            .filter(line -> !line.isBlank() && !line.startsWith("\t"))
            .toList();
    String tail =
        lines.stream()
            .skip(Math.max(0, lines.size() - LOG_LINES_SHOWN))
            .map(line -> "\n  " + line)
            .collect(joining());
    return new CommandFailure(name + " " + problem + ". Its log ends:" + tail);
  }

  /** Completes with a sentence about the service's end. */
  CompletableFuture<String> onExit() {
    return process
        .onExit()
        .thenApply(
            ended -> "%s exited with status %d; see %s".formatted(name, ended.exitValue(), log));
  }

  /** Completes when the service has exited and all that it started has been killed. */
  CompletableFuture<Void> stop() {
    List<ProcessHandle> descendants = process.descendants().toList();
    try {
      process.getOutputStream().close();
    } catch (IOException e) {
      throw new UncheckedIOException("cannot close the pipe to " + name, e);
    }
    return process.onExit().thenRun(() -> descendants.forEach(ProcessHandle::destroyForcibly));
  }
}
