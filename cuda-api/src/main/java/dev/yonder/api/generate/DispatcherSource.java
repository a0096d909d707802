package dev.yonder.api.generate;

import static dev.yonder.api.generate.Source.capitalized;
import static dev.yonder.api.generate.Source.commas;
import static java.util.stream.Collectors.joining;

import dev.yonder.api.table.Argument;
import dev.yonder.api.table.Argument.Role;
import dev.yonder.api.table.CallTable;
import dev.yonder.api.table.Mode;
import dev.yonder.api.table.Row;
import dev.yonder.api.table.Type;
import java.util.List;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;

/** The worker's side of every frame: decode, check, then call the driver or a handler. */
final class DispatcherSource {
  private DispatcherSource() {}

  static String generate(CallTable table) {
    List<String> groups =
        table.frames().stream().flatMap(row -> row.option("worker").stream()).distinct().toList();
    Source source = new Source().line("package dev.yonder.worker.execute;");
    source.line("import dev.yonder.protocol.stream.CallFrame;");
    source.line("import dev.yonder.protocol.stream.MalformedFrameException;");
    source.line("import dev.yonder.worker.driver.Driver;");
    source.line(
        "record Dispatcher(Driver driver, Handles handles, Reachable reachable, Reply reply,");
    source.line(
        "    DriverValues driverValues, Ledger ledger$) {",
        each(groups, group -> capitalized(group) + "Calls " + group));
    source.line("  static final int FETCH_OFFSET_BITS = $;", CallTable.FETCH_OFFSET_BITS);
    source.line("  Dispatcher(Parts parts) {");
    source.line("    this(parts.get(Driver.class), parts.get(Handles.class),");
    source.line("        parts.get(Reachable.class), parts.get(Reply.class),");
    source.line(
        "        parts.get(DriverValues.class), parts.get(Ledger.class)$);",
        each(groups, group -> "parts.group(" + capitalized(group) + "Calls.class)"));
    source.line("  }");
    predicate(source, table, "endsCapture", row -> row.option("keep").orElse("").equals("end"));
    predicate(source, table, "maps", row -> row.option("keep").orElse("").equals("map"));
    predicate(source, table, "takesStagedImage", row -> row.has("staged"));
    for (String group : groups) {
      source.line("  interface $Calls {", capitalized(group));
      for (Row row : table.frames()) {
        if (row.option("worker").orElse("").equals(group)) {
          source.line("    int $($);", row.name(), commas(row.sent(), DispatcherSource::parameter));
        }
      }
      source.line("  }");
    }
    source.line("  static final class Numbers {");
    table
        .frames()
        .forEach(row -> source.line("    static final int $ = $;", row.name(), row.number()));
    source.line("  }");
    source.line("  static String name(int call) {").line("    return switch (call) {");
    table.frames().forEach(row -> source.line("      case $ -> \"$\";", row.number(), row.name()));
    source.line("      default -> \"an unknown call\";").line("    };").line("  }");
    source.line("  int execute(CallFrame frame) {").line("    return switch (frame.call()) {");
    table
        .frames()
        .forEach(row -> source.line("      case $ -> $(frame);", row.number(), row.name()));
    source.line("      default -> throw new MalformedFrameException(");
    source.line("          \"unknown call number \" + frame.call());").line("    };").line("  }");
    table.frames().forEach(row -> method(source, row));
    return source.line("}").toString();
  }

  private static String each(List<String> groups, UnaryOperator<String> format) {
    return groups.stream().map(group -> ", " + format.apply(group)).collect(joining());
  }

  private static void predicate(Source source, CallTable table, String name, Predicate<Row> test) {
    source.line("  static boolean $(int call) {", name);
    source.line(
        "    return false$;",
        table.frames().stream()
            .filter(test)
            .map(row -> " || call == " + row.number())
            .collect(joining()));
    source.line("  }");
  }

  private static String parameter(Argument argument) {
    if (argument.type().isTail()) {
      return "long " + argument.name() + ", int " + argument.name() + "Length";
    }
    return (argument.type().isHandle() ? "int" : WorkerSources.javaType(argument))
        + " "
        + argument.name();
  }

  private static void method(Source source, Row row) {
    source.line("  private int $(CallFrame frame) {", row.name());
    source.line("    frame.begin($);", row.sent().size());
    row.sent().forEach(argument -> decode(source, argument));
    source.line("    frame.finish();");
    row.sent().forEach(argument -> check(source, argument));
    Keeping.before(source, row);
    if (!row.results().isEmpty()) {
      source.line(
          "    reply.reserveSlots($);", row.results().stream().mapToInt(Argument::slots).sum());
    }
    if (row.has("worker")) {
      source.line(
          "    int result = $.$($);",
          row.option("worker").orElseThrow(),
          row.name(),
          commas(
              row.sent(), a -> a.name() + (a.type().isTail() ? ", " + a.name() + "Length" : "")));
    } else {
      source.line(
          "    int result = driver.$($);", row.name(), commas(row.arguments(), a -> pass(row, a)));
    }
    // Whatever made the object, it has left the driver's handle at handles.created().
    row.withRole(Role.NEW)
        .ifPresent(
            created ->
                source.line(
                    "    if (result == 0) handles.bindCreated($, Kind.$, $);",
                    created.name(),
                    created.type(),
                    row.owner().map(Argument::name).orElse("0")));

    if (row.has("global")) {
      source.line(
          "    if (result == 0) reachable.globals().add(reply, $);",
          row.subject().orElseThrow().name());
    }
    if (row.has("driver")) {
      source.line("    if (result == 0) driverValues.reveal(\"the result of $\");", row.name());
    }
    Keeping.after(source, row);
    row.withRole(Role.END)
        .ifPresent(
            ended ->
                source.line(
                    "    $handles.forget($);",
                    row.mode() == Mode.AWAITED ? "if (result == 0) " : "",
                    ended.name()));
    source.line("    return result;").line("  }");
  }

  private static void decode(Source source, Argument argument) {
    String name = argument.name();
    Type type = argument.type();
    if (type.isTail()) {
      source.line("    int $Length = frame.nextLength();", name);
      source.line(
          "    long $ = frame.$;",
          name,
          switch (type) {
            case STR -> "nextString(" + name + "Length)";
            case BYTES -> "nextStructure(" + name + "Length, " + argument.detail() + ")";
            default -> "nextTail(" + name + "Length)";
          });
    } else if (type.isHandle() || type.size() < Long.BYTES) {
      source.line("    int $ = (int) frame.nextSlot();", name);
    } else {
      source.line("    long $ = frame.nextSlot();", name);
    }
  }

  private static void check(Source source, Argument argument) {
    String name = argument.name();
    if (argument.role() == Role.NEW) {
      source.line("    handles.requireVacant($);", name);
    } else if (argument.type().isHandle()) {
      source.line("    handles.require($, Kind.$);", name, argument.type());
    } else if (argument.type() == Type.RANGE) {
      String[] factors = argument.detail().split("\\*", 2);
      source.line(
          "    $ = reachable.require($, $, $);",
          name,
          name,
          factors[0],
          factors.length == 2 ? factors[1] : 1);
    }
  }

  private static String pass(Row row, Argument argument) {
    if (argument.isResult()) {
      return "reply.slot(" + row.slotOf(argument) + ")";
    }
    if (argument.role() == Role.NEW) {
      return "handles.created()";
    }
    return argument.type().isHandle() ? "handles.real(" + argument.name() + ")" : argument.name();
  }
}
