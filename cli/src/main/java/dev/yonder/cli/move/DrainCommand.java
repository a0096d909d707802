package dev.yonder.cli.move;

import dev.yonder.cli.common.ServerOption;
import dev.yonder.protocol.v1.DrainNodeResponse;
import dev.yonder.sdk.YonderClient;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "drain", description = "Move a node's leases elsewhere, and give it no new ones.")
public final class DrainCommand implements Runnable {
  @Mixin private ServerOption server = new ServerOption();

  @Option(names = "--undo", description = "Let the node take leases again.")
  private boolean undo;

  @Parameters(paramLabel = "NODE", description = "The node's id.")
  private String node = "";

  @Override
  public void run() {
    try (YonderClient client = server.connect(System.getenv())) {
      if (undo) {
        client.undoDrain(node);
        System.out.println("node " + node + " takes leases again");
      } else {
        DrainNodeResponse leases = client.drain(node, Patience.LIMIT);
        System.out.printf(
            "node %s is drained; leases moved: %d, suspended until a GPU is free: %d%n",
            node, leases.getMoved(), leases.getSuspended());
      }
    }
  }
}
