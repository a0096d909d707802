package dev.yonder.protocol.text;

import dev.yonder.protocol.handshake.PeerText;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Values by key, written as {@code zone=east,rack=7}. Immutable. */
public record Labels(Map<String, String> values) {
  public static final Labels NONE = new Labels(Map.of());

  private static final int MOST = 32;
  private static final Pattern LABEL =
      Pattern.compile("([\\w./-]{1,63})\\s*=\\s*([\\w./:-]{1,63})");

  public Labels {
    values = Collections.unmodifiableSortedMap(new TreeMap<>(values));
  }

  /** Throws {@link IllegalArgumentException} with a message that begins with the setting. */
  public static Labels parse(String setting, String text) {
    Map<String, String> values = new HashMap<>();
    for (String item : text.split(",", -1)) {
      if (item.isBlank()) {
        continue;
      }
      Matcher label = LABEL.matcher(item.strip());
      if (!label.matches()) {
        throw new IllegalArgumentException(
            setting
                + " must be KEY=VALUE, each of 1 to 63 letters, digits, '.', '_', '/' or '-', not "
                + PeerText.quote(item.strip()));
      }
      String earlier = values.put(label.group(1), label.group(2));
      if (earlier != null && !earlier.equals(label.group(2))) {
        throw new IllegalArgumentException(
            "%s is ambiguous: %s is both %s and %s"
                .formatted(setting, label.group(1), earlier, label.group(2)));
      }
    }
    if (values.size() > MOST) {
      throw new IllegalArgumentException(
          "%s has %d labels, and the limit is %d".formatted(setting, values.size(), MOST));
    }
    return new Labels(values);
  }

  public boolean includes(Labels others) {
    return values.entrySet().containsAll(others.values.entrySet());
  }

  @Override
  public String toString() {
    return values.entrySet().stream()
        .map(label -> label.getKey() + "=" + label.getValue())
        .collect(Collectors.joining(","));
  }
}
