package dev.yonder.cli.common;

import dev.yonder.protocol.text.TextFiles;
import dev.yonder.sdk.ServerAddress;
import dev.yonder.sdk.YonderClient;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which cluster a command talks to. It reads the same variables as the client libraries. */
public final class ServerOption {
  private static final String NO_SERVER =
      "no server is named; pass --server, set YONDER_SERVER, or source the env file of `yonder up`";

  @Option(
      names = "--server",
      paramLabel = "HOST:PORT,...",
      description = "The gateway's call port (default: YONDER_SERVER). The token is YONDER_TOKEN.")
  private @Nullable String server;

  public boolean isOnCommandLine() {
    return server != null;
  }

  public Optional<List<ServerAddress>> addresses(Map<String, String> environment) {
    return Optional.ofNullable(server)
        .or(
            () ->
                Stream.of("YONDER_SERVER", "SCUDA_SERVER", "LUPINE_SERVER")
                    .map(name -> environment.getOrDefault(name, ""))
                    .filter(value -> !value.isBlank())
                    .findFirst())
        .map(ServerOption::parse);
  }

  /** Connects to the named cluster, for a command that is of no use without one. */
  public YonderClient connect(Map<String, String> environment) {
    List<ServerAddress> servers =
        addresses(environment).orElseThrow(() -> new CommandFailure(NO_SERVER));
    return YonderClient.connect(servers, token(environment), YonderClient.DEFAULT_TIMEOUT);
  }

  /** There is no option for it, since other users can read a command line. */
  public static String token(Map<String, String> environment) {
    return CommandFailure.parsing(
        () ->
            TextFiles.token(
                "YONDER_TOKEN",
                environment.getOrDefault("YONDER_TOKEN", ""),
                environment.getOrDefault("YONDER_TOKEN_FILE", "")));
  }

  private static List<ServerAddress> parse(String text) {
    try {
      return ServerAddress.parseAll(text);
    } catch (IllegalArgumentException e) {
      throw new CommandFailure("bad server address: " + e.getMessage());
    }
  }
}
