package dev.yonder.cli.move;

import dev.yonder.cli.common.ServerOption;
import dev.yonder.sdk.YonderClient;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "checkpoint", description = "Save a running lease's state in the journal now.")
public final class CheckpointCommand implements Runnable {
  @Mixin private ServerOption server = new ServerOption();

  @Parameters(paramLabel = "LEASE", description = "The lease's id or name.")
  private String lease = "";

  @Override
  public void run() {
    try (YonderClient client = server.connect(System.getenv())) {
      System.out.println(
          client.checkpoint(lease, Patience.LIMIT).getId() + " has a new checkpoint");
    }
  }
}
