package dev.yonder.cli.move;

import dev.yonder.cli.common.ServerOption;
import dev.yonder.protocol.v1.Lease;
import dev.yonder.sdk.YonderClient;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(name = "suspend", description = "Free a lease's GPU until its next CUDA call.")
public final class SuspendCommand implements Runnable {
  @Mixin private ServerOption server = new ServerOption();

  @Parameters(paramLabel = "LEASE", description = "The lease's id or name.")
  private String lease = "";

  @Override
  public void run() {
    try (YonderClient client = server.connect(System.getenv())) {
      Lease after = client.suspend(lease, Patience.LIMIT);
      String outcome =
          switch (after.getState()) {
            case "suspended" -> "is suspended until its next call";
            case "ended" -> "has ended";
            default -> "was suspended, and a call has resumed it";
          };
      System.out.println(after.getId() + " " + outcome);
    }
  }
}
