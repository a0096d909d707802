package dev.yonder.api.generate;

import static dev.yonder.api.generate.Source.commas;

import dev.yonder.api.table.Argument;
import dev.yonder.api.table.CallTable;
import dev.yonder.api.table.Mode;
import dev.yonder.api.table.ResultCode;
import dev.yonder.api.table.Row;
import dev.yonder.api.table.Type;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** The worker's generated Java: the driver's bindings, and what executes frames with them. */
final class WorkerSources {
  private WorkerSources() {}

  static Map<String, String> generate(CallTable table) {
    return Map.of(
        "dev/yonder/worker/driver/Driver.java", driver(table),
        "dev/yonder/worker/driver/Results.java", results(),
        "dev/yonder/worker/execute/Kind.java", kinds(),
        "dev/yonder/worker/execute/Dispatcher.java", DispatcherSource.generate(table));
  }

  /** Pointers and handles are longs, so that a call needs no MemorySegment. */
  static String javaType(Argument argument) {
    return switch (letter(argument)) {
      case "T" -> "MemorySegment";
      case "F" -> "float";
      case "J" -> "long";
      default -> "int";
    };
  }

  private static String driver(CallTable table) {
    List<Row> rows =
        table.rows().stream().filter(row -> row.declared() && row.mode() != Mode.FRAME).toList();
    Source source = new Source().line("package dev.yonder.worker.driver;");
    source.line("import java.lang.foreign.MemorySegment;");
    source.line("import java.lang.foreign.SymbolLookup;");
    source.line("import java.lang.invoke.MethodHandle;");
    source.line("/** The driver's functions. One that its source lacks returns NOT_SUPPORTED. */");
    source.line("public final class Driver {");
    // A holder for each shape: its handle is a constant to the compiler, yet is linked on first
    // use.
    for (String shape : rows.stream().map(WorkerSources::shape).distinct().toList()) {
      source.line("  private static final class Shape$ {", shape);
      source.line("    static final MethodHandle CALL = Downcalls.returningInt(\"$\");", shape);
      source.line("  }");
    }
    source.line("  private final SymbolLookup symbols;");
    source.line("  public Driver(SymbolLookup symbols) { this.symbols = symbols; }");
    for (Row row : rows) {
      String name = row.name();
      source.line("  private MemorySegment $;", name);
      source.line(
          "  public int $($) {",
          name,
          commas(row.arguments(), argument -> javaType(argument) + " " + argument.name()));
      source.line("    MemorySegment callee = this.$;", name);
      source.line(
          "    if (callee == null) this.$ = callee = Downcalls.find(symbols, \"$\");", name, name);
      source.line("    if (callee.address() == 0) return Results.CUDA_ERROR_NOT_SUPPORTED;");
      source.line(
          "    try { return (int) Shape$.CALL.invokeExact(callee$$); }",
          shape(row),
          row.arguments().isEmpty() ? "" : ", ",
          commas(row.arguments(), Argument::name));
      source.line("    catch (Throwable t) { throw new AssertionError(t); }").line("  }");
    }
    return source.line("}").toString();
  }

  private static String shape(Row row) {
    return commas(row.arguments(), WorkerSources::letter).replace(", ", "");
  }

  /** As the worker's Downcalls reads it. */
  private static String letter(Argument argument) {
    if (argument.type() == Type.TICKET) {
      return "T";
    }
    return argument.size() == Long.BYTES ? "J" : argument.type() == Type.F32 ? "F" : "I";
  }

  private static String results() {
    Source source = new Source().line("package dev.yonder.worker.driver;");
    source.line("public final class Results {").line("  private Results() {}");
    for (ResultCode code : ResultCode.all()) {
      source.line("  public static final int $ = $;", code.name(), code.value());
    }
    source.line("  public static int[] all() {");
    source.line("    return new int[] {$};", commas(ResultCode.all(), ResultCode::name));
    source.line("  }").line("  public static boolean isFault(int result) {");
    source.line("    return switch (result) {");
    source.line(
        "      case $ -> true;",
        commas(ResultCode.all().stream().filter(ResultCode::fault).toList(), ResultCode::name));
    source.line("      default -> false;").line("    };");
    source.line("  }").line("  public static String name(int result) {");
    source.line("    return switch (result) {");
    ResultCode.all()
        .forEach(code -> source.line("      case $ -> \"$\";", code.value(), code.name()));
    source.line("      default -> \"CUDA error \" + result;").line("    };");
    return source.line("  }").line("}").toString();
  }

  private static String kinds() {
    List<Type> kinds = Arrays.stream(Type.values()).filter(Type::isHandle).toList();
    return new Source()
        .line("package dev.yonder.worker.execute;")
        .line("enum Kind { $ }", commas(kinds, Type::name))
        .toString();
  }
}
