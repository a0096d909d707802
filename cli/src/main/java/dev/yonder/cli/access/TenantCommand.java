package dev.yonder.cli.access;

import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.common.ServerOption;
import dev.yonder.protocol.text.Durations;
import dev.yonder.protocol.v1.TenantInfo;
import dev.yonder.sdk.YonderClient;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "tenant",
    description = "Make and list tenants. For admins.",
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {TenantCommand.Save.class, TenantCommand.Listing.class})
public final class TenantCommand {
  @Command(name = "set", description = "Make a tenant, or change the limits that are given.")
  static final class Save implements Runnable {
    @Mixin private ServerOption server = new ServerOption();

    @Parameters(paramLabel = "NAME", description = "Small letters, digits, '.', '_' and '-'.")
    private String name = "";

    @Option(
        names = "--max-gpus",
        paramLabel = "N|none",
        description = "How many GPUs its leases may hold at once.")
    private @Nullable String maxGpus;

    @Option(
        names = "--max-priority",
        paramLabel = "N",
        description = "The highest priority that it may ask for (at first 0).")
    private @Nullable Integer maxPriority;

    @Option(
        names = "--max-time",
        paramLabel = "TIME|none",
        description = "How long each new lease may hold a GPU.")
    private @Nullable String maxTime;

    @Override
    public void run() {
      TenantInfo.Builder tenant = TenantInfo.newBuilder().setName(name);
      if (maxGpus != null) {
        if (!maxGpus.matches("none|\\d{1,9}")) {
          throw new CommandFailure(
              "--max-gpus must be a whole number or none, not '" + maxGpus + "'");
        }
        tenant.setMaxGpus(maxGpus.equals("none") ? -1 : Integer.parseInt(maxGpus));
      }
      if (maxPriority != null) {
        tenant.setMaxPriority(maxPriority);
      }
      String time = maxTime;
      if (time != null) {
        tenant.setMaxLeaseSeconds(
            time.equals("none")
                ? 0
                : CommandFailure.parsing(() -> Durations.parseSeconds("--max-time", time)));
      }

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
