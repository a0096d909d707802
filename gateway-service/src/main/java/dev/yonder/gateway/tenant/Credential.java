package dev.yonder.gateway.tenant;

import dev.yonder.protocol.v1.TokenInfo;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What is known of a token, which is all but its secret.
 *
 * @param expiresAt null if it never expires
 */
public record Credential(
    String id,
    String tenant,
    String user,
    boolean admin,
    Instant createdAt,
    @Nullable Instant expiresAt,
    boolean revoked) {
  public boolean hasExpired(Instant now) {
    return expiresAt != null && !now.isBefore(expiresAt);
  }

  public TokenInfo describe(Instant now) {
    String state = hasExpired(now) ? "expired" : "valid";
    return TokenInfo.newBuilder()
        .setId(id)
        .setTenant(tenant)
        .setUser(user)
        .setAdmin(admin)
        .setState(revoked ? "revoked" : state)
        .setCreatedUnixMs(createdAt.toEpochMilli())
        .setExpiresUnixMs(expiresAt == null ? 0 : expiresAt.toEpochMilli())
        .build();
  }
}
