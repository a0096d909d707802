package dev.yonder.gateway.lease;

import dev.yonder.gateway.schedule.Terms;
import dev.yonder.protocol.text.Labels;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;

/** How {@link Terms} are stored, in each table that has them. */
final class TermsColumns {
  static final String NAMES = "wanted_model, wanted_labels, spread, priority, max_seconds";

  private TermsColumns() {}

  static Object[] values(Terms terms) {
    return new Object[] {
      terms.model(),
      terms.labels().toString(),
      terms.spread(),
      terms.priority(),
      terms.maxTime().toSeconds()
    };
  }

  static Terms read(ResultSet row) throws SQLException {
    return new Terms(
        row.getString("wanted_model"),
        Labels.parse("labels", row.getString("wanted_labels")),
        row.getBoolean("spread"),
        row.getInt("priority"),
        Duration.ofSeconds(row.getLong("max_seconds")));
  }
}
