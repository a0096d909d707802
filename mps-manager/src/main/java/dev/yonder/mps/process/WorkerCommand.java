package dev.yonder.mps.process;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** How a worker is started: its command line but for the control socket, and added variables. */
public record WorkerCommand(
    List<String> program, List<String> deviceArguments, Map<String, String> environment) {
  private static final List<String> JVM_OPTIONS =
      List.of(
          "--enable-native-access=ALL-UNNAMED",
          "--sun-misc-unsafe-memory-access=allow",
          "-XX:+UseSerialGC",
          "-Xms32m",
          "-Xmn24m",
          // Only ceilings: a failover holds all that the client saw since the last checkpoint.
          "-Xmx8g",
          "-XX:MaxDirectMemorySize=256g",
          "-XX:-UsePerfData");

  public WorkerCommand {
    program = List.copyOf(program);
    deviceArguments = List.copyOf(deviceArguments);
    environment = Map.copyOf(environment);
  }

  /** The program that runs a main class on this process's own Java runtime. */
  public static List<String> java(List<String> moreOptions, String classPath, String mainClass) {
    List<String> program = new ArrayList<>();
    program.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    program.addAll(JVM_OPTIONS);
    program.addAll(moreOptions);
    program.addAll(List.of("-cp", classPath, mainClass));
    return List.copyOf(program);
  }

  public static WorkerCommand forGpu(List<String> program, String uuid) {
    return new WorkerCommand(program, List.of("--gpu", uuid), Map.of("CUDA_VISIBLE_DEVICES", uuid));
  }

  public static WorkerCommand forSimulator(List<String> program) {
    return new WorkerCommand(program, List.of("--simulate"), Map.of());
  }

  ProcessBuilder builder(Path controlSocket) {
    List<String> line = new ArrayList<>(program);
    line.addAll(List.of("--control", controlSocket.toString()));
    line.addAll(deviceArguments);
    ProcessBuilder builder = new ProcessBuilder(line);
    // A worker runs a tenant's code, so it must not inherit the cluster's secrets.
    builder.environment().keySet().removeIf(name -> name.matches("YONDER_.*TOKEN"));
    builder.environment().putAll(environment);
    return builder;
  }
}
