package dev.yonder.protocol.text;

import dev.yonder.protocol.handshake.PeerText;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Numbers of bytes, such as 10G, 10GB, 10Gi, "10 GiB" and 0.5g. Every unit is a power of 1024, as
 * on a GPU's box, and a number alone is bytes.
 */
public final class Sizes {
  private static final String PREFIXES = "KMGTP";
  private static final Pattern SIZE =
      Pattern.compile(
          "(?i)(?<number>\\d{1,19}(?:\\.\\d{1,9})?|\\.\\d{1,9})\\s*(?:(?<prefix>[KMGTP])i?)?B?");
  private static final Pattern BITS = Pattern.compile(".*[KMGTP]i?b");
  private static final Pattern COMMA = Pattern.compile("\\d+,\\d.*");

  private Sizes() {}

  /** Throws {@link IllegalArgumentException} with a message that begins with the setting. */
  public static long parse(String setting, String text) {
    String whole = text.strip();
    String subject = setting + " " + PeerText.quote(text);
    if (BITS.matcher(whole).matches()) {
      throw new IllegalArgumentException(
          subject + " is ambiguous: a small b after a capital may mean bits, so write B");
    }
    if (COMMA.matcher(whole).matches()) {
      throw new IllegalArgumentException(
          subject + " is ambiguous: write a fraction with a point, and thousands with nothing");
    }
    Matcher size = SIZE.matcher(whole);
    if (!size.matches() || (size.group("prefix") == null && whole.contains("."))) {
      throw new IllegalArgumentException(
          setting + " must be a size such as 512M, 10GB or 1.5 TiB, not " + PeerText.quote(text));
    }
    String prefix = size.group("prefix");
    int power = prefix == null ? 0 : PREFIXES.indexOf(prefix.toUpperCase(Locale.ROOT)) + 1;
    try {
      return new BigDecimal(size.group("number"))
          .multiply(BigDecimal.valueOf(1024).pow(power))
          .setScale(0, RoundingMode.CEILING)
          .longValueExact();
    } catch (ArithmeticException e) {
      throw new IllegalArgumentException(subject + " is too large", e);
    }
  }
}
