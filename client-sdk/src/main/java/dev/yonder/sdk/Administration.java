package dev.yonder.sdk;

import dev.yonder.protocol.v1.AdministrationGrpc.AdministrationBlockingStub;
import dev.yonder.protocol.v1.AuditEntry;
import dev.yonder.protocol.v1.CreateTokenRequest;
import dev.yonder.protocol.v1.CreatedToken;
import dev.yonder.protocol.v1.ListTenantsRequest;
import dev.yonder.protocol.v1.ListTokensRequest;
import dev.yonder.protocol.v1.ReadAuditRequest;
import dev.yonder.protocol.v1.RevokeTokenRequest;
import dev.yonder.protocol.v1.TenantInfo;
import dev.yonder.protocol.v1.TokenInfo;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;

/** A cluster's tenants, tokens and audit log. Safe for use by several threads. */
public final class Administration {
  private final YonderClient client;
  private final AdministrationBlockingStub service;
  private final Duration timeout;

  Administration(YonderClient client, AdministrationBlockingStub service, Duration timeout) {
    this.client = client;
    this.service = service;
    this.timeout = timeout;
  }

  /** Makes the tenant if there is none of that name, and changes the limits that are set. */
  public TenantInfo saveTenant(TenantInfo tenant) {
    return call("save the tenant", stub -> stub.saveTenant(tenant));
  }

  public List<TenantInfo> tenants() {
    return call(
            "list the tenants", stub -> stub.listTenants(ListTenantsRequest.getDefaultInstance()))
        .getTenantsList();
  }

  /** The result has the only copy of the secret. */
  public CreatedToken createToken(CreateTokenRequest request) {
    return call("create the token", stub -> stub.createToken(request));
  }

  /** The tenant's tokens, or with an empty name every tenant's. */
  public List<TokenInfo> tokens(String tenant) {
    ListTokensRequest request = ListTokensRequest.newBuilder().setTenant(tenant).build();
    return call("list the tokens", stub -> stub.listTokens(request)).getTokensList();
  }

  public TokenInfo revokeToken(String id) {
    RevokeTokenRequest request = RevokeTokenRequest.newBuilder().setId(id).build();
    return call("revoke the token", stub -> stub.revokeToken(request));
  }

  /** Newest first. */
  public List<AuditEntry> audit(ReadAuditRequest request) {
    return call("read the audit log", stub -> stub.readAudit(request)).getEntriesList();
  }

  private <T> T call(String purpose, Function<AdministrationBlockingStub, T> request) {
    return client.call(purpose, timeout, service, request);
  }
}
