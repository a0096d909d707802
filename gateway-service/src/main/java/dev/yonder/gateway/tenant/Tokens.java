package dev.yonder.gateway.tenant;

import static dev.yonder.gateway.database.Database.timestamp;

import dev.yonder.gateway.database.Database;
import dev.yonder.protocol.service.Secrets;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.OffsetDateTime;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** The table of tokens, of which only hashes are stored. Thread-safe. */
public final class Tokens {
  public static final String DEFAULT_TENANT = "default";

  /** The id of the token in the gateway's settings. */
  public static final String CONFIGURED = "configured";

  private static final int ID_BYTES = 6;
  private static final int SECRET_BYTES = 32;

  /** A new token, with the only copy of its secret. */
  public record Issued(Credential credential, String secret) {
    @Override
    public String toString() {
      return "Issued[" + credential.id() + "]";
    }
  }

  private record Stored(String hash, Credential credential) {}

  private final Database database;
  private final InstantSource clock;

  public Tokens(Database database, InstantSource clock) {
    this.database = database;
    this.clock = clock;
  }

  /** Makes this an admin's token of the default tenant, in place of the last configured one. */
  public void configure(String secret) {
    if (identify(secret).filter(known -> !known.id().equals(CONFIGURED)).isPresent()) {
      throw new IllegalArgumentException(
          "YONDER_GATEWAY_TOKEN is a token that the gateway gave to a user; choose a new secret");
    }
    database.atomically(
        () -> {
          database.sql("DELETE FROM tokens WHERE id = ?").param(CONFIGURED).update();
          insert(
              new Credential(
                  CONFIGURED, DEFAULT_TENANT, "admin", true, clock.instant(), null, false),
              secret);
        });
  }

  /** The tenant must exist. A lifetime of zero is without end. */
  public Issued issue(String tenant, String user, boolean admin, Duration lifetime) {
    Instant now = clock.instant();
    Credential credential =
        new Credential(
            "token-" + Secrets.random(ID_BYTES),
            tenant,
            user,
            admin,
            now,
            lifetime.isZero() ? null : now.plus(lifetime),
            false);
    String secret = "yonder_" + Secrets.random(SECRET_BYTES);
    insert(credential, secret);
    return new Issued(credential, secret);
  }

  /** Empty if no token has that id. */
  public Optional<Credential> revoke(String id) {
    database.sql("UPDATE tokens SET revoked = TRUE WHERE id = ?").param(id).update();
    return where("id = ?", id).map(Stored::credential).findFirst();
  }

  /** Oldest first. With no tenant named, every tenant's. */
  public List<Credential> list(String tenant) {
    return where("? IN ('', tenant_id) ORDER BY created_at, id", tenant)
        .map(Stored::credential)
        .toList();
  }

  /** The token with this secret, though it may have expired or been revoked. */
  Optional<Credential> identify(String secret) {
    // The index is not constant in time, so it sees only the first digits of the hash.
    return where("hash LIKE ?", Secrets.hash(secret).substring(0, 4) + "%")
        .filter(stored -> Secrets.matches(secret, stored.hash()))
        .map(Stored::credential)
        .findFirst();
  }

  private void insert(Credential token, String secret) {
    database
        .sql(
            "INSERT INTO tokens (hash, id, tenant_id, user_name, is_admin, created_at, expires_at) VALUES (?, ?, ?, ?, ?, ?, ?)")
        .params(Secrets.hash(secret), token.id(), token.tenant(), token.user(), token.admin())
        .param(timestamp(token.createdAt()))
        .param(token.expiresAt() == null ? null : timestamp(token.expiresAt()))
        .update();
  }

  private Stream<Stored> where(String condition, String value) {
    return database
        .sql("SELECT * FROM tokens WHERE " + condition)
        .param(value)
        .query((row, _) -> new Stored(row.getString("hash"), credential(row)))
        .list()
        .stream();
  }

  private static Credential credential(ResultSet row) throws SQLException {
    OffsetDateTime expiry = row.getObject("expires_at", OffsetDateTime.class);
    return new Credential(
        row.getString("id"),
        row.getString("tenant_id"),
        row.getString("user_name"),
        row.getBoolean("is_admin"),
        row.getObject("created_at", OffsetDateTime.class).toInstant(),
        expiry == null ? null : expiry.toInstant(),
        row.getBoolean("revoked"));
  }
}
