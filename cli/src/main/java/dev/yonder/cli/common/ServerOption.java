package dev.yonder.cli.common;

import dev.yonder.sdk.ServerAddress;
import dev.yonder.sdk.YonderClient;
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
      paramLabel = "HOST:PORT",
      description = "The gateway's call port (default: YONDER_SERVER). The token is YONDER_TOKEN.")
  private @Nullable String server;

  public boolean isOnCommandLine() {
    return server != null;
  }

  public Optional<ServerAddress> address(Map<String, String> environment) {
    return Optional.ofNullable(server)
        .or(
            () ->
                Stream.of("YONDER_SERVER", "SCUDA_SERVER", "LUPINE_SERVER")
                    .map(name -> environment.getOrDefault(name, ""))
                    .filter(value -> !value.isEmpty())
                    .findFirst())
        .map(ServerOption::parse);
  }

  /** Connects to the named cluster, for a command that is of no use without one. */
  public YonderClient connect(Map<String, String> environment) {
    ServerAddress address = address(environment).orElseThrow(() -> new CommandFailure(NO_SERVER));
    return YonderClient.connect(address, token(environment));
  }

  /** There is no option for it, since other users can read a command line. */
  public static String token(Map<String, String> environment) {
    return environment.getOrDefault("YONDER_TOKEN", "");
  }

  private static ServerAddress parse(String text) {
    if (text.contains(",")) {
      throw CommandFailure.unsupported("a list of servers", "name one");
    }
    try {
      return ServerAddress.parse(text);
    } catch (IllegalArgumentException e) {
      throw new CommandFailure("bad server address: " + e.getMessage());
    }
  }
}
