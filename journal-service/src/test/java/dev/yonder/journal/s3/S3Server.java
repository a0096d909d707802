package dev.yonder.journal.s3;

import static org.junit.jupiter.api.Assumptions.abort;

import java.io.File;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.testcontainers.DockerClientFactory;
import org.testcontainers.containers.GenericContainer;

/** A real S3 server, SeaweedFS: in a container where Docker runs, and else as a local process. */
record S3Server(String endpoint, Runnable stop) {
  static final String ACCESS_KEY = "journal-test";
  static final String SECRET_KEY = "journal-test-secret";

  private static final String IMAGE = "chrislusf/seaweedfs:4.18";
  private static final int CONTAINER_PORT = 8333;
  private static final Map<String, String> CREDENTIALS =
      Map.of("AWS_ACCESS_KEY_ID", ACCESS_KEY, "AWS_SECRET_ACCESS_KEY", SECRET_KEY);
  private static final List<String> ARGUMENTS =
      List.of(
          "server",
          "-s3",
          "-s3.port.iceberg=0",
          "-ip=127.0.0.1",
          "-master.telemetry=false",
          "-master.volumeSizeLimitMB=256",
          "-volume.max=32");

  /** It may not answer yet when this returns. */
  static S3Server start(Path folder) throws IOException {
    if (dockerRuns()) {
      return inContainer();
    }
    Optional<Path> weed =
        Arrays.stream(System.getenv("PATH").split(File.pathSeparator))
            .map(entry -> Path.of(entry, "weed"))
            .filter(Files::isExecutable)
            .findFirst();
    if (weed.isPresent()) {
      return asProcess(weed.get(), folder);
    }
    String reason = "the S3 tests need Docker, or SeaweedFS's weed on PATH (.ci/install-tools)";
    if (System.getenv("CI") != null) {
      throw new IllegalStateException(reason);
    }
    System.err.println("skipped: " + reason);
    return abort(reason);
  }

  private static boolean dockerRuns() {
    return (System.getenv("DOCKER_HOST") != null || Files.exists(Path.of("/var/run/docker.sock")))
        && DockerClientFactory.instance().isDockerAvailable();
  }

  private static S3Server inContainer() {
    List<String> arguments = new ArrayList<>(ARGUMENTS);
    arguments.add("-ip.bind=0.0.0.0");
    GenericContainer<?> container = new GenericContainer<>(IMAGE);
    container.withEnv(CREDENTIALS).withExposedPorts(CONTAINER_PORT);
    container.withCommand(arguments.toArray(String[]::new)).start();
    return new S3Server(
        "http://" + container.getHost() + ":" + container.getMappedPort(CONTAINER_PORT),
        container::stop);
  }

  private static S3Server asProcess(Path weed, Path folder) throws IOException {
    List<String> command = new ArrayList<>(List.of(weed.toString()));
    command.addAll(ARGUMENTS);
    command.add("-dir=" + folder);
    command.add("-filer.localSocket=" + folder.resolve("filer.socket"));
    command.add("-s3.localSocket=" + folder.resolve("s3.socket"));
    List<ServerSocket> held = new ArrayList<>();
    for (String part : List.of("s3", "master", "volume", "filer")) {
      for (String port : List.of("port", "port.grpc")) {
        held.add(new ServerSocket(0, 1, InetAddress.getLoopbackAddress()));
        command.add("-%s.%s=%d".formatted(part, port, held.getLast().getLocalPort()));
      }
    }
    for (ServerSocket socket : held) {
      socket.close();
    }
    ProcessBuilder builder = new ProcessBuilder(command).directory(folder.toFile());
    builder.environment().putAll(CREDENTIALS);
    Process process =
        builder.redirectErrorStream(true).redirectOutput(folder.resolve("log").toFile()).start();
    Runtime.getRuntime().addShutdownHook(new Thread(process::destroyForcibly));
    return new S3Server(
        "http://127.0.0.1:" + held.getFirst().getLocalPort(),
        () -> process.destroyForcibly().onExit().join());
  }
}
