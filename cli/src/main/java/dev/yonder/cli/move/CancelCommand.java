package dev.yonder.cli.move;

import dev.yonder.cli.common.ServerOption;
import dev.yonder.sdk.YonderClient;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "cancel", description = "End a lease, or take a waiting one out of the queue.")
public final class CancelCommand implements Runnable {
  @Mixin private ServerOption server = new ServerOption();

  @Parameters(paramLabel = "LEASE", description = "The lease's id or name.")
  private String lease = "";

  @Override
  public void run() {
    try (YonderClient client = server.connect(System.getenv())) {
      System.out.println(client.cancel(lease, Patience.LIMIT).getId() + " is cancelled");
    }
  }
}
