package dev.yonder.cli.inspect;

import dev.yonder.cli.common.ServerOption;
import dev.yonder.sdk.YonderClient;
import java.time.Instant;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "status", description = "List a cluster's nodes and your live leases.")
public final class StatusCommand implements Runnable {

  @Mixin private ServerOption server = new ServerOption();

  @Option(names = "--all", description = "List every tenant's leases. For admins.")
  private boolean all;

  @Override
  public void run() {
    try (YonderClient client = server.connect(System.getenv())) {
      System.out.println(ClusterTables.nodes(client.nodes()));
      System.out.print(ClusterTables.leases(client.leases(all), all, Instant.now()));
      System.out.print(ClusterTables.queue(client.queue(all), Instant.now()));
    }
  }
}
