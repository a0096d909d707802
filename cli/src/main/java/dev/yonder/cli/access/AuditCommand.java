package dev.yonder.cli.access;

import dev.yonder.cli.common.ServerOption;
import dev.yonder.protocol.v1.ReadAuditRequest;
import dev.yonder.sdk.YonderClient;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(name = "audit", description = "Show who did what, oldest first. For admins.")
public final class AuditCommand implements Runnable {
  @Mixin private ServerOption server = new ServerOption();

  @Option(names = "--tenant", paramLabel = "NAME", description = "Only this tenant's entries.")
  private String tenant = "";

  @Option(
      names = "--limit",
      paramLabel = "N",
      description = "The newest N (default: 100, at most 1000).")
  private int limit;

  @Option(names = "--before", paramLabel = "ENTRY", description = "Only those before this one.")
  private long before;

  @Override
  public void run() {
    ReadAuditRequest request =
        ReadAuditRequest.newBuilder().setTenant(tenant).setLimit(limit).setBefore(before).build();
    try (YonderClient client = server.connect(System.getenv())) {
      System.out.print(AccessTables.audit(client.administration().audit(request).reversed()));
    }
  }
}
