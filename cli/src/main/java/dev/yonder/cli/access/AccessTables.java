package dev.yonder.cli.access;

import dev.yonder.cli.common.Tables;
import dev.yonder.protocol.text.Durations;
import dev.yonder.protocol.v1.AuditEntry;
import dev.yonder.protocol.v1.TenantInfo;
import dev.yonder.protocol.v1.TokenInfo;
import java.time.Duration;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;

/** Tenants, tokens and audit entries, as text for a terminal. */
final class AccessTables {
  private AccessTables() {}

  static String tenants(List<TenantInfo> tenants) {
    return table(
        List.of("TENANT", "MAX GPUS", "MAX PRIORITY", "MAX TIME"),
        tenants,
        tenant ->
            List.of(
                tenant.getName(),
                tenant.getMaxGpus() < 0 ? "none" : Integer.toString(tenant.getMaxGpus()),
                Integer.toString(tenant.getMaxPriority()),
                tenant.getMaxLeaseSeconds() == 0
                    ? "none"
                    : Durations.format(Duration.ofSeconds(tenant.getMaxLeaseSeconds()))));
  }

  static String tokens(List<TokenInfo> tokens) {
    return table(
        List.of("TOKEN", "TENANT", "USER", "ROLE", "STATE", "CREATED", "EXPIRES"),
        tokens,
        token ->
            List.of(
                token.getId(),
                token.getTenant(),
                token.getUser(),
                token.getAdmin() ? "admin" : "user",
                token.getState(),
                time(token.getCreatedUnixMs()),
                token.getExpiresUnixMs() == 0 ? "never" : time(token.getExpiresUnixMs())));
  }

  static String audit(List<AuditEntry> entries) {
    return table(
        List.of("ENTRY", "TIME", "TENANT", "USER", "TOKEN", "ACTION", "SUBJECT", "OUTCOME"),
        entries,
        entry ->
            List.of(
                Long.toString(entry.getId()),
                time(entry.getUnixMs()),
                orDash(entry.getTenant()),
                orDash(entry.getUser()),
                orDash(entry.getToken()),
                entry.getAction(),
                orDash(entry.getSubject()),
                entry.getOutcome()));
  }

  private static <T> String table(
      List<String> heading, List<T> items, Function<T, List<String>> row) {
    return Tables.align(Stream.concat(Stream.of(heading), items.stream().map(row)).toList());
  }

  private static String orDash(String text) {
    return text.isEmpty() ? "-" : text;
  }

  private static String time(long unixMs) {
    return Instant.ofEpochMilli(unixMs).truncatedTo(ChronoUnit.SECONDS).toString();
  }
}
