package dev.yonder.api.generate;

import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.stream.Collectors;

/** The text of a generated file, built a line at a time. */
final class Source {
  private final StringBuilder text =
      new StringBuilder("// Generated from cuda-api's table. Do not edit.\n");

  /** Adds a line in which each {@code $} stands for the next value. */
  Source line(String template, Object... values) {
    int next = 0;
    for (int index = 0; index < template.length(); index++) {
      char character = template.charAt(index);
      text.append(character == '$' ? values[next++] : character);
    }
    text.append('\n');
    return this;
  }

  @Override
  public String toString() {
    return text.toString();
  }

  static <T> String commas(List<T> items, Function<T, String> format) {
    return items.stream().map(format).collect(Collectors.joining(", "));
  }

  static String capitalized(String word) {
    return word.substring(0, 1).toUpperCase(Locale.ROOT) + word.substring(1);
  }

  static String lower(Enum<?> constant) {
    return constant.name().toLowerCase(Locale.ROOT);
  }
}
