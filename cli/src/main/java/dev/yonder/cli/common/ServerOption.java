package dev.yonder.cli.common;

import dev.yonder.sdk.ServerAddress;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** Which cluster a command talks to. It reads the same variables as the client libraries. */
public final class ServerOption {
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
