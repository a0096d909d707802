package dev.yonder.api.generate;

import static dev.yonder.api.generate.Source.capitalized;
import static dev.yonder.api.generate.Source.commas;
import static dev.yonder.api.generate.Source.lower;

import dev.yonder.api.table.Argument;
import dev.yonder.api.table.CallTable;
import dev.yonder.api.table.Mode;
import dev.yonder.api.table.ResultCode;
import dev.yonder.api.table.Row;
import dev.yonder.api.table.Type;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** The client's generated C++: declarations, frames and exported symbols. */
final class ClientSources {
  private ClientSources() {}

  static Map<String, String> generate(CallTable driver, CallTable nvml) {
    return Map.of(
        "results.h", results(),
        "frames.h", frames(driver),
        "driver_api.h", declarations(driver, "api/abi.h"),
        "driver_calls.cpp", ClientBodies.generate(driver),
        "driver_exports.cpp", driverExports(driver),
        "nvml_api.h", declarations(nvml, "nvml/abi.h"),
        "nvml_exports.cpp", exports(nvml, "nvml_api.h", "nvml/entry.h").toString());
  }

  static String signature(Row row) {
    return row.name() + "(" + parameters(row) + ")";
  }

  static String kind(Type type) {
    return "k" + capitalized(lower(type));
  }

  private static String parameters(Row row) {
    return commas(row.arguments(), argument -> argument.cppType() + " " + argument.name());
  }

  private static String results() {
    Source source = new Source().line("#pragma once").line("namespace yonder {");
    source.line("using Result = int;");
    ResultCode.all()
        .forEach(code -> source.line("constexpr Result $ = $;", code.name(), code.value()));
    source.line("struct ResultCode { Result value; const char* name; bool fault; };");
    source.line("inline constexpr ResultCode kResultCodes[] = {");
    for (ResultCode code : ResultCode.all()) {
      source.line("  {$, \"$\", $},", code.value(), code.name(), code.fault());
    }
    return source.line("};").line("}").toString();
  }

  private static String frames(CallTable table) {
    Source source = new Source().line("#pragma once").line("#include \"base/bytes.h\"");
    List<Type> kinds = Arrays.stream(Type.values()).filter(Type::isHandle).toList();
    source.line("namespace yonder {");
    source.line("enum class Kind : uint8_t { $ };", commas(kinds, ClientSources::kind));
    source.line("constexpr int kFetchOffsetBits = $;", CallTable.FETCH_OFFSET_BITS);
    source.line("namespace frames {");
    for (Row row : table.frames()) {
      source.line("struct $ {", row.name());
      source.line("  static constexpr uint16_t kCall = $;", row.number());
      for (Argument argument : row.sent()) {
        Type type = argument.type();
        String field = type.isHandle() ? "uint32_t" : type.isTail() ? "Bytes" : type.cppType();
        source.line("  $ $;", field, argument.name());
      }
      source.line(
          "  template <class Visitor> auto visit(Visitor visitor) const { return visitor($); }",
          commas(row.sent(), Argument::name));
      source.line("};");
    }
    source.line("inline const char* name(uint16_t call) {").line("  switch (call) {");
    table
        .frames()
        .forEach(row -> source.line("    case $: return \"$\";", row.number(), row.name()));
    source.line("    default: return \"an unknown call\";").line("  }").line("}");
    return source.line("}").line("}").toString();
  }

  private static String declarations(CallTable table, String abiHeader) {
    Source source = new Source().line("#pragma once").line("#include \"$\"", abiHeader);
    source.line("namespace yonder::api {");
    for (Row row : table.exported()) {
      if (row.mode() != Mode.UNSUPPORTED && row.mode() != Mode.ALIAS) {
        source.line("Result $;", signature(row));
      }
    }
    return source.line("}").toString();
  }

  private static Source exports(CallTable table, String declarations, String entryHeader) {
    Source source = new Source().line("#include \"$\"", declarations);
    source.line("#include \"$\"", entryHeader).line("using namespace yonder;");
    source.line("#pragma GCC visibility push(default)").line("extern \"C\" {");
    for (Row row : table.exported()) {
      Row target = table.resolve(row);
      export(source, row.name(), target, "enter");
      row.perThreadName().ifPresent(name -> export(source, name, target, "enterPerThread"));
    }
    return source.line("}").line("#pragma GCC visibility pop");
  }

  private static void export(Source source, String symbol, Row target, String entry) {
    if (target.mode() == Mode.UNSUPPORTED) {
      source.line("Result $() { return unsupported(\"$\"); }", symbol, symbol);
    } else {
      source.line(
          "Result $($) { return $(\"$\", [&] { return api::$($); }); }",
          symbol,
          parameters(target),
          entry,
          symbol,
          target.name(),
          commas(target.arguments(), Argument::name));
    }
  }

  private static String driverExports(CallTable table) {
    Source source = exports(table, "driver_api.h", "api/entry.h");
    source.line("std::span<const Symbol> yonder::symbols() {");
    source.line("  static const Symbol kSymbols[] = {");
    for (Row row : table.exported()) {
      if (row.since() != 0) {
        source.line(
            "    {\"$\", $, reinterpret_cast<void*>(&::$), reinterpret_cast<void*>(&::$)},",
            row.baseName(),
            row.since(),
            row.name(),
            row.perThreadName().orElse(row.name()));
      }
    }
    return source.line("  };").line("  return kSymbols;").line("}").toString();
  }
}
