package dev.yonder.cli.inspect;

import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.common.ServerOption;
import dev.yonder.sdk.ServerAddress;
import dev.yonder.sdk.YonderClient;
import java.time.Instant;
import java.util.Map;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "status", description = "List a cluster's nodes and your live leases.")
public final class StatusCommand implements Runnable {
  private static final String NO_SERVER =
      "no server is named; pass --server, set YONDER_SERVER, or source the env file of `yonder up`";

  @Mixin private ServerOption server = new ServerOption();

  @Override
  public void run() {
    Map<String, String> environment = System.getenv();
    ServerAddress address =
        server.address(environment).orElseThrow(() -> new CommandFailure(NO_SERVER));
    try (YonderClient client = YonderClient.connect(address, ServerOption.token(environment))) {
      System.out.println(ClusterTables.nodes(client.nodes()));
      System.out.print(ClusterTables.leases(client.leases(), Instant.now()));
    }
  }
}
