package dev.yonder.cli.access;

import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.common.Messages;
import dev.yonder.cli.common.ServerOption;
import dev.yonder.protocol.text.Durations;
import dev.yonder.protocol.v1.CreateTokenRequest;
import dev.yonder.protocol.v1.CreatedToken;
import dev.yonder.sdk.YonderClient;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "token",
    description = "Create, list and revoke tokens.",
    synopsisSubcommandLabel = "COMMAND",
    subcommands = {
      TokenCommand.Create.class,
      TokenCommand.Listing.class,
      TokenCommand.Revoke.class,
      TokenCommand.Show.class
    })
public final class TokenCommand {
  @Command(
      name = "create",
      description = "Print a new token, which cannot be shown again. For admins.")
  static final class Create implements Runnable {
    @Mixin private ServerOption server = new ServerOption();

    @Option(
        names = "--tenant",
        paramLabel = "NAME",
        required = true,
        description = "Whose leases and quota it shares.")
    private String tenant = "";

    @Option(
        names = "--user",
        paramLabel = "NAME",
        required = true,
        description = "Who holds it, for the audit log.")
    private String user = "";

    @Option(names = "--admin", description = "Let it manage the cluster and every tenant.")
    private boolean admin;

    @Option(
        names = "--expires",
        paramLabel = "TIME",
        description = "Its lifetime, such as 30d (default: no end).")
    private @Nullable String expires;

    @Override
    public void run() {
      CreateTokenRequest request =
          CreateTokenRequest.newBuilder()
              .setTenant(tenant)
              .setUser(user)
              .setAdmin(admin)
              .setLifetimeSeconds(lifetimeSeconds(expires))
              .build();
      try (YonderClient client = server.connect(System.getenv())) {
        CreatedToken created = client.administration().createToken(request);
        Messages.say(
            "created " + created.getToken().getId() + "; keep its secret, which is not stored");
        System.out.println(created.getSecret());
      }
    }
  }

  @Command(name = "list", description = "List tokens, without their secrets. For admins.")
  static final class Listing implements Runnable {
    @Mixin private ServerOption server = new ServerOption();

    @Option(names = "--tenant", paramLabel = "NAME", description = "Only this tenant's.")
    private String tenant = "";

    @Override
    public void run() {
      try (YonderClient client = server.connect(System.getenv())) {
        System.out.print(AccessTables.tokens(client.administration().tokens(tenant)));
      }
    }
  }

  @Command(name = "revoke", description = "Refuse a token from now on. For admins.")
  static final class Revoke implements Runnable {
    @Mixin private ServerOption server = new ServerOption();

    @Parameters(paramLabel = "ID", description = "As `yonder token list` shows it.")
    private String id = "";

    @Override
    public void run() {
      try (YonderClient client = server.connect(System.getenv())) {
        System.out.println(client.administration().revokeToken(id).getId() + " is revoked");
      }
    }
  }

  @Command(name = "show", description = "Say whose your token is, and when it expires.")
  static final class Show implements Runnable {
    @Mixin private ServerOption server = new ServerOption();

    @Override
    public void run() {
      try (YonderClient client = server.connect(System.getenv())) {
        System.out.print(AccessTables.tokens(List.of(client.whoAmI())));
      }
    }
  }

  private static long lifetimeSeconds(@Nullable String text) {
    if (text == null) {
      return 0;
    }
    long seconds = CommandFailure.parsing(() -> Durations.parseSeconds("--expires", text));
    if (seconds == 0) {
      throw new CommandFailure(
          "--expires must be more than 0; leave it out for a token with no end");
    }
    return seconds;
  }
}
