package dev.yonder.cli.move;

import dev.yonder.cli.common.ServerOption;
import dev.yonder.protocol.v1.Lease;
import dev.yonder.sdk.YonderClient;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "migrate", description = "Move a running lease to another GPU of the same model.")
public final class MigrateCommand implements Runnable {
  @Mixin private ServerOption server = new ServerOption();

  @Parameters(paramLabel = "LEASE", description = "The lease's id or name.")
  private String lease = "";

  @Override
  public void run() {
    try (YonderClient client = server.connect(System.getenv())) {
      Lease moved = client.migrate(lease, Patience.LIMIT);
      System.out.println(moved.getId() + " now runs on node " + moved.getNode());
    }
  }
}
