package dev.yonder.protocol.text;

import dev.yonder.protocol.handshake.PeerText;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.Locale;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Lengths of time, such as 90s, 1h30m, "1.5 hours" and 30d. A number alone is seconds. */
public final class Durations {
  private static final Pattern TERM =
      Pattern.compile("\\s*(\\d{1,12}(?:\\.\\d{1,6})?)\\s*(\\p{Alpha}*)");
  private static final Duration LONGEST = Duration.ofDays(36_500);

  private Durations() {}

  /** Throws {@link IllegalArgumentException} with a message that begins with the setting. */
  public static Duration parse(String setting, String text) {
    String whole = text.strip();
    Matcher term = TERM.matcher(whole);
    BigDecimal millis = BigDecimal.ZERO;
    int start = 0;
    do {
      if (!term.region(start, whole.length()).lookingAt()) {
        throw unfit(setting, text);
      }
      boolean alone = start == 0 && term.end() == whole.length();
      String word = term.group(2).isEmpty() && alone ? "s" : term.group(2);
      if (word.equals("M")) {
        throw new IllegalArgumentException(
            "%s %s is ambiguous: write m for minutes, or a number of days"
                .formatted(setting, PeerText.quote(text)));
      }
      Duration unit = unit(word).orElseThrow(() -> unfit(setting, text));
      millis =
          millis.add(new BigDecimal(term.group(1)).multiply(BigDecimal.valueOf(unit.toMillis())));
      start = term.end();
    } while (start < whole.length());
    if (millis.compareTo(BigDecimal.valueOf(LONGEST.toMillis())) > 0) {
      throw new IllegalArgumentException(
          setting + " must be at most " + format(LONGEST) + ", not " + PeerText.quote(text));
    }
    return Duration.ofMillis(millis.setScale(0, RoundingMode.CEILING).longValueExact());
  }

  /** The same, in whole seconds, rounded up. */
  public static long parseSeconds(String setting, String text) {
    return Math.ceilDiv(parse(setting, text).toMillis(), 1000);
  }

  /** In a form that {@link #parse} reads. */
  public static String format(Duration time) {
    String text =
        part(time.toDays(), "d")
            + part(time.toHoursPart(), "h")
            + part(time.toMinutesPart(), "m")
            + part(time.toSecondsPart(), "s")
            + part(time.toMillisPart(), "ms");
    return text.isEmpty() ? "0s" : text;
  }

  private static String part(long count, String unit) {
    return count == 0 ? "" : count + unit;
  }

  private static Optional<Duration> unit(String word) {
    return Optional.ofNullable(
        switch (word.toLowerCase(Locale.ROOT)) {
          case "ms" -> Duration.ofMillis(1);
          case "s", "sec", "secs", "second", "seconds" -> Duration.ofSeconds(1);
          case "m", "min", "mins", "minute", "minutes" -> Duration.ofMinutes(1);
          case "h", "hr", "hrs", "hour", "hours" -> Duration.ofHours(1);
          case "d", "day", "days" -> Duration.ofDays(1);
          case "w", "week", "weeks" -> Duration.ofDays(7);
          default -> null;
        });
  }

  private static IllegalArgumentException unfit(String setting, String text) {
    return new IllegalArgumentException(
        setting + " must be a time such as 90s, 10m, 1h30m or 7d, not " + PeerText.quote(text));
  }
}
