package dev.yonder.gateway.tenant;

import dev.yonder.gateway.database.Database;
import dev.yonder.protocol.service.Secrets;
import java.util.Optional;

/** Tenants' tokens, of which only hashes are stored. Thread-safe. */
public final class Tokens {
  public static final String DEFAULT_TENANT = "default";

  private record Stored(String hash, String tenant) {}

  private final Database database;

  public Tokens(Database database) {
    this.database = database;
  }

  /** Makes this the tenant's only token. */
  public void replace(String tenant, String token) {
    database.atomically(
        () -> {
          database.sql("DELETE FROM tokens WHERE tenant_id = ?").param(tenant).update();
          database
              .sql("INSERT INTO tokens (hash, tenant_id) VALUES (?, ?)")
              .params(Secrets.hash(token), tenant)
              .update();
        });
  }

  /** The tenant that owns the token. */
  public Optional<String> authenticate(String token) {
    // The index is not constant in time, so it sees only the first digits of the hash.
    String prefix = Secrets.hash(token).substring(0, 4);
    return database
        .sql("SELECT hash, tenant_id FROM tokens WHERE hash LIKE ?")
        .param(prefix + "%")
        .query((row, _) -> new Stored(row.getString("hash"), row.getString("tenant_id")))
        .list()
        .stream()
        .filter(stored -> Secrets.matches(token, stored.hash()))
        .map(Stored::tenant)
        .findFirst();
  }
}
