package dev.yonder.gateway.api;

import dev.yonder.gateway.schedule.Terms;
import dev.yonder.gateway.tenant.Audit;
import dev.yonder.gateway.tenant.Credential;
import dev.yonder.gateway.tenant.Tenants;
import dev.yonder.gateway.tenant.Tokens;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.v1.AuditEntry;
import dev.yonder.protocol.v1.CreateTokenRequest;
import dev.yonder.protocol.v1.CreatedToken;
import dev.yonder.protocol.v1.ReadAuditRequest;
import dev.yonder.protocol.v1.TenantInfo;
import dev.yonder.protocol.v1.TokenInfo;
import io.grpc.Status;
import io.grpc.StatusException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.List;
import java.util.regex.Pattern;

/** What admins can do to tenants and tokens, for both APIs. Thread-safe. */
final class AdministrationActions {
  /** Nodes use it as the name of a folder. */
  private static final Pattern TENANT_NAME = Pattern.compile("[a-z0-9][a-z0-9._-]{0,63}");

  private static final int USER_CHARACTERS = 128;
  private static final long MOST_SECONDS = Duration.ofDays(36_500).toSeconds();
  private static final int MOST_GPUS = 1_000_000;
  private static final int USUAL_ENTRIES = 100;
  private static final int MOST_ENTRIES = 1000;

  private final Tenants tenants;
  private final Tokens tokens;
  private final Audit audit;
  private final Auditor auditor;
  private final InstantSource clock;

  AdministrationActions(
      Tenants tenants, Tokens tokens, Audit audit, Auditor auditor, InstantSource clock) {
    this.tenants = tenants;
    this.tokens = tokens;
    this.audit = audit;
    this.auditor = auditor;
    this.clock = clock;
  }

  TenantInfo saveTenant(Credential caller, TenantInfo tenant) throws StatusException {
    String name = tenant.getName();
    auditor.requireAdmin(caller, "tenant.save", name);
    require(
        TENANT_NAME.matcher(name).matches(),
        "a tenant's name must be 1 to 64 small letters, digits, '.', '_' or '-', and begin with a letter or digit, not "
            + PeerText.quote(name));
    requireRange("a quota of GPUs", tenant.getMaxGpus(), Tenants.NO_QUOTA, MOST_GPUS);
    requireRange("the highest priority", tenant.getMaxPriority(), 0, Terms.HIGHEST_PRIORITY);
    requireRange(
        "the greatest lease time in seconds", tenant.getMaxLeaseSeconds(), 0, MOST_SECONDS);
    return auditor.change(
        caller,
        "tenant.save",
        name,
        () -> tenants.save(tenant),
        saved ->
            "%s: max_gpus %d, max_priority %d, max_lease_seconds %d"
                .formatted(
                    name, saved.getMaxGpus(), saved.getMaxPriority(), saved.getMaxLeaseSeconds()));
  }

  List<TenantInfo> tenants(Credential caller) throws StatusException {
    auditor.requireAdmin(caller, "tenant.list", "");
    return tenants.list();
  }

  CreatedToken createToken(Credential caller, CreateTokenRequest request) throws StatusException {
    String user = request.getUser().strip();
    String holder =
        "%s %s of tenant %s"
            .formatted(
                request.getAdmin() ? "admin" : "user",
                PeerText.quote(user),
                PeerText.quote(request.getTenant()));
    auditor.requireAdmin(caller, "token.create", holder);
    require(
        !user.isEmpty() && user.equals(PeerText.oneLine(user, USER_CHARACTERS)),
        "a user's name must be one line of 1 to %d characters, not %s"
            .formatted(USER_CHARACTERS, PeerText.quote(user)));
    requireRange("a token's lifetime in seconds", request.getLifetimeSeconds(), 0, MOST_SECONDS);
    requireTenant(request.getTenant());
    Tokens.Issued issued =
        auditor.change(
            caller,
            "token.create",
            holder,
            () ->
                tokens.issue(
                    request.getTenant(),
                    user,
                    request.getAdmin(),
                    Duration.ofSeconds(request.getLifetimeSeconds())),
            result -> result.credential().id() + " for " + holder);
    return CreatedToken.newBuilder()
        .setToken(issued.credential().describe(clock.instant()))
        .setSecret(issued.secret())
        .build();
  }

  List<TokenInfo> tokens(Credential caller, String tenant) throws StatusException {
    auditor.requireAdmin(caller, "token.list", tenant);
    if (!tenant.isEmpty()) {
      requireTenant(tenant);
    }
    return tokens.list(tenant).stream().map(token -> token.describe(clock.instant())).toList();
  }

  TokenInfo revokeToken(Credential caller, String id) throws StatusException {
    // What is no id may be a secret that was given by mistake, so it is neither logged nor
    // repeated.
    boolean wellFormed = id.equals(Tokens.CONFIGURED) || id.matches("token-\\p{XDigit}{12}");
    auditor.requireAdmin(caller, "token.revoke", wellFormed ? id : "");
    require(wellFormed, "give the token's id, as `yonder token list` shows it");
    return auditor.change(caller, "token.revoke", id, () -> revoke(id));
  }

  List<AuditEntry> audit(Credential caller, ReadAuditRequest request) throws StatusException {
    auditor.requireAdmin(caller, "audit.read", request.getTenant());
    requireRange("the limit", request.getLimit(), 0, MOST_ENTRIES);
    if (!request.getTenant().isEmpty()) {
      requireTenant(request.getTenant());
    }
    return audit.read(
        request.getTenant(),
        request.getBefore() == 0 ? Long.MAX_VALUE : request.getBefore(),
        request.getLimit() == 0 ? USUAL_ENTRIES : request.getLimit());
  }

  private TokenInfo revoke(String id) throws StatusException {
    if (id.equals(Tokens.CONFIGURED)) {
      throw Status.FAILED_PRECONDITION
          .withDescription(
              "that token is a setting: start the gateway with another YONDER_GATEWAY_TOKEN")
          .asException();
    }
    return tokens
        .revoke(id)
        .orElseThrow(
            () ->
                Status.NOT_FOUND
                    .withDescription("there is no " + id + "; `yonder token list` lists them")
                    .asException())
        .describe(clock.instant());
  }

  private void requireTenant(String name) throws StatusException {
    if (tenants.find(name).isEmpty()) {
      throw Status.NOT_FOUND
          .withDescription(
              "there is no tenant " + PeerText.quote(name) + "; `yonder tenant set NAME` makes one")
          .asException();
    }
  }

  private static void requireRange(String what, long value, long least, long most)
      throws StatusException {
    require(
        value >= least && value <= most,
        "%s must be from %d to %d, not %d".formatted(what, least, most, value));
  }

  private static void require(boolean condition, String complaint) throws StatusException {
    if (!condition) {
      throw Status.INVALID_ARGUMENT.withDescription(complaint).asException();
    }
  }
}
