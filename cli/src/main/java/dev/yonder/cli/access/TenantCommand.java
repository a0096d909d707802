package dev.yonder.cli.access;

import dev.yonder.cli.common.ServerOption;
import dev.yonder.protocol.v1.TenantInfo;
import dev.yonder.sdk.YonderClient;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Parameters;

@Command(
    name = "tenant",
    description = "Make and list tenants. For admins.",
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {TenantCommand.Save.class, TenantCommand.Listing.class})
public final class TenantCommand {
  @Command(name = "set", description = "Make a tenant.")
  static final class Save implements Runnable {
    @Mixin private ServerOption server = new ServerOption();

    @Parameters(paramLabel = "NAME", description = "Small letters, digits, '.', '_' and '-'.")
    private String name = "";

    @Override
    public void run() {
      TenantInfo.Builder tenant = TenantInfo.newBuilder().setName(name);
      try (YonderClient client = server.connect(System.getenv())) {
        System.out.print(
            AccessTables.tenants(List.of(client.administration().saveTenant(tenant.build()))));
      }
    }
  }

  @Command(name = "list", description = "List the tenants.")
  static final class Listing implements Runnable {
    @Mixin private ServerOption server = new ServerOption();

    @Override
    public void run() {
      try (YonderClient client = server.connect(System.getenv())) {
        System.out.print(AccessTables.tenants(client.administration().tenants()));
      }
    }
  }
}
