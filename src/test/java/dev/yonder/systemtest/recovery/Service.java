package dev.yonder.systemtest.recovery;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.CREATE;
import static java.util.Objects.requireNonNull;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Processes;
import dev.yonder.systemtest.fixture.Running;
import dev.yonder.systemtest.fixture.Waits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A service that can be killed and started again. Its log is written each time that it ends. */
final class Service {
  /** Its workers inherit these. None lives long enough for more compiling to pay. */
  private static final String QUICK_START =
      "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:CompileThresholdScaling=4";

  private final Path folder;
  private final String name;
  private final Map<String, String> secrets;
  private final Object[] arguments;
  private volatile @Nullable Running running;

  Service(Path folder, String name, Map<String, String> secrets, Object... arguments) {
    this.folder = folder;
    this.name = name;
    this.secrets = secrets;
    this.arguments = arguments;
  }

  String name() {
    return name;
  }

  Running process() {
    return requireNonNull(running, name + " is not running");
  }

  List<ProcessHandle> awaitChildren() {
    return Waits.eventually().until(process()::descendants, children -> !children.isEmpty());
  }

  boolean isParentOf(ProcessHandle child) {
    Running parent = running;
    return parent != null && child.parent().filter(p -> p.pid() == parent.pid()).isPresent();
  }

  Service start(Object... moreArguments) throws IOException {
    Files.deleteIfExists(readyFile());
    running =
        Checkout.yonder(arguments)
            .arguments("--ready-file", readyFile())
            .arguments("--server.tomcat.basedir=" + folder.resolve("tomcat").resolve(name))
            .arguments(moreArguments)
            .with(secrets)
            .with("JAVA_TOOL_OPTIONS", QUICK_START)
            .start();
    return this;
  }

  void awaitReady() {
    Waits.eventually().failFast(process()::assertRunning).until(() -> Files.exists(readyFile()));
  }

  void restart(Object... moreArguments) throws IOException {
    kill();
    start(moreArguments).awaitReady();
  }

  /** With all that it started, as when its machine loses power. */
  synchronized void kill() {
    Running killed = running;
    if (killed == null) {
      return;
    }
    running = null;
    List<ProcessHandle> children = killed.descendants();
    killed.close();
    children.forEach(ProcessHandle::destroyForcibly);
    Processes.awaitEnd(children);
    try {
      Files.writeString(
          folder.resolve(name + ".log"), killed.output() + killed.errors(), CREATE, APPEND);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private Path readyFile() {
    return folder.resolve(name + ".ready");
  }
}
