package dev.yonder.api.generate;

import static dev.yonder.api.generate.ClientSources.kind;
import static dev.yonder.api.generate.Source.commas;

import dev.yonder.api.table.Argument;
import dev.yonder.api.table.Argument.Role;
import dev.yonder.api.table.CallTable;
import dev.yonder.api.table.Mode;
import dev.yonder.api.table.Row;
import dev.yonder.api.table.Type;
import java.util.EnumSet;
import java.util.Set;

/** The client's side of every call that needs no hand-written code. */
final class ClientBodies {
  private static final Set<Mode> SENT =
      EnumSet.of(Mode.POSTED, Mode.AWAITED, Mode.CACHED, Mode.SETTING);

  private static final Set<String> WORK = Set.of("captured", "memory");

  private ClientBodies() {}

  static String generate(CallTable table) {
    Source source = new Source().line("#include \"driver_api.h\"");
    source.line("#include \"session/call.h\"").line("namespace yonder::api {");
    for (Row row : table.rows()) {
      if (SENT.contains(row.mode()) && !row.isHandWritten()) {
        source.line("Result $ {", ClientSources.signature(row));
        // An object knows its context, so a call about one needs none to be current.
        boolean anyContext = row.has("nocontext") || row.subject().isPresent();
        source.line("  Call call(Needs::$);", anyContext ? "kInit" : "kContext");
        row.arguments().forEach(argument -> check(source, row, argument));
        source.line("  frames::$ frame{$};", row.name(), commas(row.sent(), ClientBodies::field));
        send(source, row);
        conclude(source, row);
        source.line("  return CUDA_SUCCESS;").line("}");
      }
    }
    return source.line("}").toString();
  }

  private static void check(Source source, Row row, Argument argument) {
    String name = argument.name();
    if (argument.role() == Role.OPTIONAL) {
      return;
    }
    if (argument.type() == Type.BYTES && !argument.isWritten()) {
      source.line(
          "  Bytes $Bytes = structureAt($, static_cast<int32_t>($));",
          name,
          name,
          argument.detail());
    } else if (argument.isWritten() || argument.type().isTail()) {
      source.line("  require($ != nullptr);", name);
    } else if (argument.type() == Type.STREAM) {
      boolean isWork = row.mode() == Mode.POSTED || WORK.contains(row.option("keep").orElse(""));
      source.line("  uint32_t $Id = call.$($).id;", name, isWork ? "submitTo" : "findStream", name);
    } else if (argument.type().isHandle()) {
      source.line("  uint32_t $Id = call.find($, Kind::$).id;", name, name, kind(argument.type()));
    } else if (argument.type() == Type.DEVICE) {
      source.line("  requireDevice($);", name);
    } else if (!argument.detail().isEmpty()) {
      source.line("  require(($ & ~uint64_t{$}) == 0);", name, argument.detail());
    }
  }

  private static String field(Argument argument) {
    if (argument.role() == Role.NEW) {
      return "0";
    }
    return switch (argument.type()) {
      case STR -> "Bytes::ofCString(" + argument.name() + ")";
      case BYTES -> argument.name() + "Bytes";
      default -> argument.name() + (argument.type().isHandle() ? "Id" : "");
    };
  }

  private static void send(Source source, Row row) {
    String subject = row.subject().map(argument -> argument.name() + "Id").orElse("0");
    Argument created = row.withRole(Role.NEW).orElse(null);
    if (created != null) {
      source.line(
          "  *$ = call.$(frame, frame.$, Kind::$, $);",
          created.name(),
          switch (row.mode()) {
            case POSTED -> "createPosted";
            case CACHED -> "createOnce";
            default -> "createAwaited";
          },
          created.name(),
          kind(created.type()),
          row.owner().isPresent() ? subject : "0");
      return;
    }
    switch (row.mode()) {
      case POSTED -> source.line("  call.post(frame);");
      case AWAITED -> source.line("  Reply reply = call.await(frame);");
      case CACHED -> source.line("  Reply reply = call.ask($, frame);", subject);
      default ->
          source.line(
              "  call.set($, frame, frame.$);",
              subject,
              row.withRole(Role.VALUE).orElseThrow().name());
    }
  }

  private static void conclude(Source source, Row row) {
    for (Argument result : row.results()) {
      if (result.type() == Type.BYTES) {
        source.line(
            "  readStructure(reply, $, $, $);", row.slotOf(result), result.name(), result.detail());
      } else {
        source.line("  reply.read($, $);", row.slotOf(result), result.name());
      }
    }
    row.withRole(Role.END).ifPresent(ended -> source.line("  call.forget($Id);", ended.name()));
    if (row.has("global")) {
      source.line("  call.noteGlobal(reply, $Id);", row.subject().orElseThrow().name());
    }
  }
}
