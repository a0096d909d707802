package dev.yonder.gateway.tenant;

import dev.yonder.gateway.database.Database;
import dev.yonder.protocol.v1.TenantInfo;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import org.springframework.dao.DuplicateKeyException;

/** The table of tenants. Thread-safe. */
public final class Tenants {
  private final Database database;

  public Tenants(Database database) {
    this.database = database;
  }

  /** Makes the tenant if there is none of that name. */
  public TenantInfo save(TenantInfo tenant) {
    try {
      database.sql("INSERT INTO tenants (id) VALUES (?)").param(tenant.getName()).update();
    } catch (DuplicateKeyException _) {
      // It is there already.
    }
    return find(tenant.getName()).orElseThrow();
  }

  public Optional<TenantInfo> find(String name) {
    return where("id = ?", name).stream().findFirst();
  }

  public List<TenantInfo> list() {
    return where("TRUE ORDER BY id");
  }

  private List<TenantInfo> where(String condition, Object... values) {
    return database
        .sql("SELECT * FROM tenants WHERE " + condition)
        .params(values)
        .query((row, _) -> tenant(row))
        .list();
  }

  private static TenantInfo tenant(ResultSet row) throws SQLException {
    return TenantInfo.newBuilder().setName(row.getString("id")).build();
  }
}
