package dev.yonder.cli.inspect;

import dev.yonder.cli.common.Installation;
import dev.yonder.cli.common.LocalGpu;
import dev.yonder.cli.common.ServerOption;
import dev.yonder.protocol.v1.NodeGpu;
import dev.yonder.sdk.ServerAddress;
import dev.yonder.sdk.YonderClient;
import dev.yonder.sdk.YonderException;
import java.lang.foreign.Arena;
import java.lang.foreign.SymbolLookup;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "doctor", description = "Check this machine, and the cluster if one is named.")
public final class DoctorCommand implements Callable<Integer> {
  private enum Verdict {
    OK,
    NOTE,
    PROBLEM
  }

  private record Finding(Verdict verdict, String subject, String detail) {}

  @Mixin private ServerOption server = new ServerOption();

  @Override
  public Integer call() {
    Map<String, String> environment = System.getenv();
    Installation installation = Installation.current();
    List<Finding> findings = new ArrayList<>();
    findings.add(
        new Finding(Verdict.OK, "Java", Runtime.version() + " in " + installation.javaHome()));
    installation.clientLibraries().forEach(library -> findings.add(library(library)));
    findings.add(localGpu());
    findings.add(nvcc(environment));
    findings.addAll(
        server
            .addresses(environment)
            .map(
                addresses ->
                    addresses.stream()
                        .flatMap(
                            address -> cluster(address, ServerOption.token(environment)).stream())
                        .toList())
            .orElse(
                List.of(
                    new Finding(Verdict.NOTE, "server", "none named, so `run` starts its own"))));

    for (Finding finding : findings) {
      String verdict = finding.verdict().name().toLowerCase(Locale.ROOT);
      System.out.printf("%-8s %-18s %s%n", verdict, finding.subject(), finding.detail());
    }
    return findings.stream().anyMatch(finding -> finding.verdict() == Verdict.PROBLEM) ? 1 : 0;
  }

  /** Loading shows that the library suits this machine's C library, and makes no CUDA call. */
  private static Finding library(Path library) {
    String name = String.valueOf(library.getFileName());
    try {
      SymbolLookup.libraryLookup(library, Arena.global());
      return new Finding(Verdict.OK, name, library.toString());
    } catch (IllegalArgumentException _) {
      return new Finding(Verdict.PROBLEM, name, "cannot be loaded; see why with: ldd " + library);
    }
  }

  private static Finding localGpu() {
    return LocalGpu.isPresent()
        ? new Finding(Verdict.OK, "local GPU", "NVIDIA's kernel driver is present")
        : new Finding(Verdict.NOTE, "local GPU", "none; use --server or --simulate");
  }

  private static Finding nvcc(Map<String, String> environment) {
    return Arrays.stream(environment.getOrDefault("PATH", "").split(":"))
        .map(folder -> Path.of(folder).resolve("nvcc"))
        .filter(Files::isExecutable)
        .findFirst()
        .map(nvcc -> new Finding(Verdict.OK, "nvcc", nvcc.toString()))
        .orElse(
            new Finding(Verdict.NOTE, "nvcc", "not on PATH; `yonder test` skips what needs it"));
  }

  private static List<Finding> cluster(ServerAddress address, String token) {
    try (YonderClient client = YonderClient.connect(address, token)) {
      List<NodeGpu> gpus =
          client.nodes().stream()
              .filter(node -> node.getState().equals("ready"))
              .flatMap(node -> node.getGpusList().stream())
              .toList();
      return List.of(new Finding(Verdict.OK, "server", address + " accepts the token"), pool(gpus));
    } catch (YonderException e) {
      return List.of(new Finding(Verdict.PROBLEM, "server", e.getMessage() + advice(e)));
    }
  }

  private static Finding pool(List<NodeGpu> gpus) {
    if (gpus.isEmpty()) {
      return new Finding(Verdict.PROBLEM, "cluster's GPUs", "none; start one with `yonder node`");
    }
    long free =
        gpus.stream().filter(offer -> !offer.getLeased() && offer.getProblem().isEmpty()).count();
    long simulated = gpus.stream().filter(offer -> offer.getGpu().getSimulated()).count();
    return new Finding(
        free > 0 ? Verdict.OK : Verdict.NOTE,
        "cluster's GPUs",
        free
            + " of "
            + gpus.size()
            + " free"
            + (simulated > 0 ? ", " + simulated + " simulated" : ""));
  }

  private static String advice(YonderException failure) {
    return switch (failure.kind()) {
      case UNAUTHENTICATED -> " (check YONDER_TOKEN)";
      case UNAVAILABLE, TIMED_OUT -> " (a gateway listens on loopback unless it is given --bind)";
      case INCOMPATIBLE, REFUSED -> "";
    };
  }
}
