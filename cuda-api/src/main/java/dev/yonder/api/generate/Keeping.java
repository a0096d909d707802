package dev.yonder.api.generate;

import dev.yonder.api.table.Argument;
import dev.yonder.api.table.Argument.Role;
import dev.yonder.api.table.Mode;
import dev.yonder.api.table.Row;
import java.util.List;

/**
 * What the worker's ledger is told of a frame, so that a checkpoint can have the same effect.
 * Making, destroying and setting follow from a row's arguments. Any other frame that is not a
 * question must say with {@code keep=}.
 */
final class Keeping {
  private Keeping() {}

  static void before(Source source, Row row) {
    if (row.option("keep").orElse("").equals("end")) {
      source.line("    if (ledger.isEnabled()) ledger.captureEnding(frame, graph);");
    }
  }

  static void after(Source source, Row row) {
    String statements = statements(row);
    if (!statements.isEmpty()) {
      source.line("    if (result == 0 && ledger.isEnabled()) { $ }", statements);
    }
  }

  private static String statements(Row row) {
    String created =
        row.withRole(Role.NEW)
            .map(made -> "ledger.created(frame, " + made.name() + ");")
            .orElse("");
    String keep = row.option("keep").orElse(null);
    if (keep == null) {
      return created.isEmpty() ? implied(row) : created;
    }
    return switch (keep) {
      case "nothing", "memory", "end" -> "";
      case "subject" -> row.has("staged") ? "ledger.keptWithImage(frame);" : "ledger.kept(frame);";
      case "last" -> last(row);
      case "renew" -> "ledger.renewed(frame);";
      case "handles" -> "ledger.keptIfBinding(frame);";
      case "captured" -> "ledger.submitted(frame, stream);";
      case "update" -> "ledger.update(frame);";
      case "map" -> "ledger.mapped(frame, address);";
      case "unmap" -> "ledger.unmapped(address, size);";
      case "begin" ->
          (created.isEmpty() ? "ledger.kept(frame);" : created) + " ledger.captureBegan(graph);";
      default -> throw new IllegalArgumentException(row.name() + " has the unknown keep=" + keep);
    };
  }

  private static String last(Row row) {
    List<String> handles =
        row.sent().stream().filter(each -> each.type().isHandle()).map(Argument::name).toList();
    boolean hasAttribute = row.sent().stream().anyMatch(each -> each.name().equals("attribute"));
    return "ledger.last(frame, %s, %s);"
        .formatted(handles.getFirst(), hasAttribute ? "attribute" : handles.getLast());
  }

  private static String implied(Row row) {
    if (row.withRole(Role.END).isPresent()) {
      return "ledger.ended(frame, " + row.withRole(Role.END).orElseThrow().name() + ");";
    }
    if (row.mode() == Mode.SETTING) {
      return "ledger.setting(frame, %s, %d);"
          .formatted(
              row.subject().map(Argument::name).orElse("0"),
              row.sent().indexOf(row.withRole(Role.VALUE).orElseThrow()));
    }
    if (row.mode() == Mode.CACHED) {
      return row.has("global") || row.has("driver") ? "ledger.kept(frame);" : "";
    }
    throw new IllegalArgumentException(
        row.name() + " may make state, and has no keep= to say how a checkpoint makes it again");
  }
}
