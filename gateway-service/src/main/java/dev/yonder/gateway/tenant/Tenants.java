package dev.yonder.gateway.tenant;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.schedule.Standing;
import dev.yonder.protocol.v1.TenantInfo;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.springframework.dao.DuplicateKeyException;

/** The table of tenants. Thread-safe. */
public final class Tenants {
  /** In place of a number of GPUs. */
  public static final int NO_QUOTA = -1;

  private final Database database;

  public Tenants(Database database) {
    this.database = database;
  }

  /** Makes the tenant if there is none of that name, and changes the limits that are set. */
  public TenantInfo save(TenantInfo tenant) {
    try {
      database.sql("INSERT INTO tenants (id) VALUES (?)").param(tenant.getName()).update();
    } catch (DuplicateKeyException _) {
      // It is there already.
    }
    database
        .sql(
            """
            UPDATE tenants SET max_gpus = COALESCE(?, max_gpus), max_priority = COALESCE(?, max_priority),
              max_lease_seconds = COALESCE(?, max_lease_seconds)
            WHERE id = ?
            """)
        .param(tenant.hasMaxGpus() ? tenant.getMaxGpus() : null)
        .param(tenant.hasMaxPriority() ? tenant.getMaxPriority() : null)
        .param(tenant.hasMaxLeaseSeconds() ? tenant.getMaxLeaseSeconds() : null)
        .param(tenant.getName())
        .update();
    return find(tenant.getName()).orElseThrow();
  }

  public Optional<TenantInfo> find(String name) {
    return where("id = ?", name).stream().findFirst();
  }

  public List<TenantInfo> list() {
    return where("TRUE ORDER BY id");
  }

  /** Keeps others from using its quota until the transaction ends. Lock a lease first, if any. */
  public TenantInfo lock(String name) {
    return where("id = ? FOR UPDATE", name).getFirst();
  }

  /** Notes that it has just been given a GPU. */
  public void noteTurn(String name) {
    database
        .sql("UPDATE tenants SET last_turn = (SELECT MAX(last_turn) + 1 FROM tenants) WHERE id = ?")
        .param(name)
        .update();
  }

  /** Each tenant's quota and last turn, with the GPUs that it is said to hold. */
  public Map<String, Standing> standings(Map<String, Integer> held) {
    Map<String, Standing> standings = new HashMap<>();
    database
        .sql("SELECT id, max_gpus, last_turn FROM tenants")
        .query(
            row -> {
              standings.put(
                  row.getString(1),
                  new Standing(
                      row.getInt(2) == NO_QUOTA ? Integer.MAX_VALUE : row.getInt(2),
                      held.getOrDefault(row.getString(1), 0),
                      row.getLong(3)));
            });
    return standings;
  }

  private List<TenantInfo> where(String condition, Object... values) {
    return database
        .sql("SELECT * FROM tenants WHERE " + condition)
        .params(values)
        .query((row, _) -> tenant(row))
        .list();
  }

  private static TenantInfo tenant(ResultSet row) throws SQLException {
    return TenantInfo.newBuilder()
        .setName(row.getString("id"))
        .setMaxGpus(row.getInt("max_gpus"))
        .setMaxPriority(row.getInt("max_priority"))
        .setMaxLeaseSeconds(row.getLong("max_lease_seconds"))
        .build();
  }
}
