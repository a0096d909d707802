package dev.yonder.gateway.api;

import static java.util.Objects.requireNonNullElse;

import dev.yonder.gateway.tenant.Credential;
import dev.yonder.protocol.v1.AuditEntry;
import dev.yonder.protocol.v1.CreateTokenRequest;
import dev.yonder.protocol.v1.CreatedToken;
import dev.yonder.protocol.v1.ReadAuditRequest;
import dev.yonder.protocol.v1.TenantInfo;
import dev.yonder.protocol.v1.TokenInfo;
import io.grpc.StatusException;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.PutMapping;
import org.springframework.web.bind.annotation.RequestAttribute;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** The admins' REST API. The records here are its JSON. */
@RestController
@RequestMapping("/api/v1")
final class AdministrationController {
  record LimitsJson(
      @Nullable Integer maxGpus, @Nullable Integer maxPriority, @Nullable Long maxLeaseSeconds) {}

  record TenantJson(String name, int maxGpus, int maxPriority, long maxLeaseSeconds) {
    static TenantJson of(TenantInfo tenant) {
      return new TenantJson(
          tenant.getName(),
          tenant.getMaxGpus(),
          tenant.getMaxPriority(),
          tenant.getMaxLeaseSeconds());
    }
  }

  record TokenJson(
      String id,
      String tenant,
      String user,
      boolean admin,
      String state,
      Instant createdAt,
      @Nullable Instant expiresAt) {
    static TokenJson of(TokenInfo token) {
      return new TokenJson(
          token.getId(),
          token.getTenant(),
          token.getUser(),
          token.getAdmin(),
          token.getState(),
          Instant.ofEpochMilli(token.getCreatedUnixMs()),
          token.getExpiresUnixMs() == 0 ? null : Instant.ofEpochMilli(token.getExpiresUnixMs()));
    }
  }

  record NewTokenJson(
      @Nullable String tenant,
      @Nullable String user,
      @Nullable Boolean admin,
      @Nullable Long lifetimeSeconds) {}

  record CreatedTokenJson(TokenJson token, String secret) {}

  record EntryJson(
      long id,
      Instant at,
      String tenant,
      String user,
      String token,
      String action,
      String subject,
      String outcome) {
    static EntryJson of(AuditEntry entry) {
      return new EntryJson(
          entry.getId(),
          Instant.ofEpochMilli(entry.getUnixMs()),
          entry.getTenant(),
          entry.getUser(),
          entry.getToken(),
          entry.getAction(),
          entry.getSubject(),
          entry.getOutcome());
    }
  }

  private final AdministrationActions actions;

  AdministrationController(AdministrationActions actions) {
    this.actions = actions;
  }

  @GetMapping("/tenants")
  List<TenantJson> tenants(@RequestAttribute(HttpAuthentication.CALLER) Credential caller)
      throws StatusException {
    return actions.tenants(caller).stream().map(TenantJson::of).toList();
  }

  @PutMapping("/tenants/{name}")
  TenantJson saveTenant(
      @RequestAttribute(HttpAuthentication.CALLER) Credential caller,
      @PathVariable("name") String name,
      @RequestBody(required = false) @Nullable LimitsJson limits)
      throws StatusException {
    TenantInfo.Builder tenant = TenantInfo.newBuilder().setName(name);
    Optional<LimitsJson> given = Optional.ofNullable(limits);
    given.map(LimitsJson::maxGpus).ifPresent(tenant::setMaxGpus);
    given.map(LimitsJson::maxPriority).ifPresent(tenant::setMaxPriority);
    given.map(LimitsJson::maxLeaseSeconds).ifPresent(tenant::setMaxLeaseSeconds);
    return TenantJson.of(actions.saveTenant(caller, tenant.build()));
  }

  @GetMapping("/tokens")
  List<TokenJson> tokens(
      @RequestAttribute(HttpAuthentication.CALLER) Credential caller,
      @RequestParam(name = "tenant", defaultValue = "") String tenant)
      throws StatusException {
    return actions.tokens(caller, tenant).stream().map(TokenJson::of).toList();
  }

  @PostMapping("/tokens")
  @ResponseStatus(HttpStatus.CREATED)
  CreatedTokenJson createToken(
      @RequestAttribute(HttpAuthentication.CALLER) Credential caller,
      @RequestBody NewTokenJson wanted)
      throws StatusException {
    CreatedToken created =
        actions.createToken(
            caller,
            CreateTokenRequest.newBuilder()
                .setTenant(requireNonNullElse(wanted.tenant(), ""))
                .setUser(requireNonNullElse(wanted.user(), ""))
                .setAdmin(requireNonNullElse(wanted.admin(), false))
                .setLifetimeSeconds(requireNonNullElse(wanted.lifetimeSeconds(), 0L))
                .build());
    return new CreatedTokenJson(TokenJson.of(created.getToken()), created.getSecret());
  }

  @DeleteMapping("/tokens/{id}")
  TokenJson revokeToken(
      @RequestAttribute(HttpAuthentication.CALLER) Credential caller, @PathVariable("id") String id)
      throws StatusException {
    return TokenJson.of(actions.revokeToken(caller, id));
  }

  @GetMapping("/audit")
  List<EntryJson> audit(
      @RequestAttribute(HttpAuthentication.CALLER) Credential caller,
      @RequestParam(name = "tenant", defaultValue = "") String tenant,
      @RequestParam(name = "limit", defaultValue = "0") int limit,
      @RequestParam(name = "before", defaultValue = "0") long before)
      throws StatusException {
    ReadAuditRequest request =
        ReadAuditRequest.newBuilder().setTenant(tenant).setLimit(limit).setBefore(before).build();
    return actions.audit(caller, request).stream().map(EntryJson::of).toList();
  }
}
