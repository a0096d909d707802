package dev.yonder.api.table;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import dev.yonder.api.table.Argument.Role;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The rows of one library. */
public record CallTable(List<Row> rows) {
  /** A fetch names a range of pinned memory by its size, above this many bits of its offset. */
  public static final int FETCH_OFFSET_BITS = 40;

  private static final String INCLUDE = "include ";
  private static final Pattern ROW =
      Pattern.compile(
          "(?<name>\\w+) (?<since>\\d+|-) (?<mode>[a-z]+)(=(?<target>\\w+))?( @(?<number>\\d+))?"
              + "( \\((?<arguments>.*)\\))?(?<options>( [\\w=]+)*)");
  private static final Pattern ARGUMENT =
      Pattern.compile(
          "((?<role>value|out|optional|new|end) )?(?<type>\\w+)(<(?<detail>.+)>)? (?<name>\\w+)");

  public CallTable {
    rows = List.copyOf(rows);
    Set<String> names = new HashSet<>();
    Set<Integer> numbers = new HashSet<>();
    for (Row row : rows) {
      if (!names.add(row.name())) {
        throw new IllegalArgumentException(row.name() + " has two rows");
      }
      if (row.number() != 0 && !numbers.add(row.number())) {
        throw new IllegalArgumentException(row.name() + " repeats call number " + row.number());
      }
    }
  }

  public static CallTable driver() {
    return parse(resource("driver.calls"));
  }

  public static CallTable nvml() {
    return parse(resource("nvml.calls"));
  }

  public static CallTable parse(String text) {
    return new CallTable(parseRows(text));
  }

  private static List<Row> parseRows(String text) {
    List<Row> rows = new ArrayList<>();
    List<String> lines = text.lines().toList();
    for (int index = 0; index < lines.size(); index++) {
      String line = lines.get(index);
      if (line.isBlank() || line.startsWith("#")) {
        continue;
      }
      try {
        if (line.startsWith(INCLUDE)) {
          rows.addAll(parseRows(resource(line.substring(INCLUDE.length()))));
        } else {
          rows.add(parseRow(line));
        }
      } catch (IllegalArgumentException e) {
        throw new IllegalArgumentException(
            "line %d (%s): %s".formatted(index + 1, line, e.getMessage()), e);
      }
    }
    return rows;
  }

  /** The rows that have a frame of their own. */
  public List<Row> frames() {
    return rows.stream().filter(row -> row.number() != 0).toList();
  }

  /** The rows that are symbols of the library. */
  public List<Row> exported() {
    return rows.stream().filter(row -> row.mode() != Mode.FRAME).toList();
  }

  /** The row that says how a call behaves: for an alias its target, else the row itself. */
  public Row resolve(Row row) {
    String name = row.option("alias").orElse(row.name());
    return rows.stream()
        .filter(candidate -> candidate.name().equals(name))
        .findFirst()
        .orElseThrow(() -> new IllegalArgumentException("no row for the alias target " + name));
  }

  private static Row parseRow(String line) {
    Matcher row = match(ROW, line);
    Map<String, String> options = new HashMap<>();
    for (String option : row.group("options").split(" ", -1)) {
      if (!option.isEmpty()) {
        String[] parts = option.split("=", 2);
        options.put(parts[0], parts[parts.length - 1]);
      }
    }
    if (row.group("target") != null) {
      options.put("alias", row.group("target"));
    }
    String arguments = row.group("arguments");
    return new Row(
        row.group("name"),
        row.group("since").equals("-") ? 0 : Integer.parseInt(row.group("since")),
        Mode.valueOf(upper(row.group("mode"))),
        row.group("number") == null ? 0 : Integer.parseInt(row.group("number")),
        arguments != null,
        arguments == null || arguments.isEmpty()
            ? List.of()
            : Arrays.stream(arguments.split(", ", -1)).map(CallTable::parseArgument).toList(),
        options);
  }

  private static Argument parseArgument(String text) {
    Matcher argument = match(ARGUMENT, text);
    return new Argument(
        argument.group("role") == null ? Role.IN : Role.valueOf(upper(argument.group("role"))),
        Type.valueOf(upper(argument.group("type"))),
        argument.group("detail") == null ? "" : argument.group("detail"),
        argument.group("name"));
  }

  private static Matcher match(Pattern pattern, String text) {
    Matcher matcher = pattern.matcher(text);
    if (!matcher.matches()) {
      throw new IllegalArgumentException("cannot read \"" + text + "\"");
    }
    return matcher;
  }

  private static String upper(String word) {
    return word.toUpperCase(Locale.ROOT);
  }

  static String resource(String name) {
    try (InputStream input = requireNonNull(CallTable.class.getResourceAsStream(name), name)) {
      return new String(input.readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
