package dev.yonder.gateway.lease;

import dev.yonder.gateway.tenant.Credential;

/** A process's request for a place in its tenant's lease of that name. */
public record Hello(Credential token, String name, ClientProcess process, ClientOptions options) {
  String tenant() {
    return token.tenant();
  }
}
