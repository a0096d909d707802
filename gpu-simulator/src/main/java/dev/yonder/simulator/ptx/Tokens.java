package dev.yonder.simulator.ptx;

import dev.yonder.simulator.abi.DriverException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A cursor over the tokens of PTX text. At the end, the token is the empty string. */
final class Tokens {
  private static final Pattern TOKEN =
      Pattern.compile(
          String.join(
              "|",
              "[A-Za-z_$%](?:[\\w$.]++|::)*+",
              "\\.[A-Za-z_]\\w*+",
              "0[xXfFdDbB]\\p{XDigit}++U?",
              "\\d++(?:\\.\\d*+)?(?:[eE][-+]?\\d++)?U?",
              "\"[^\"\\n]*+\"",
              "[-+,;:(){}\\[\\]<>@!|=]"));

  private final String text;
  private final Matcher matcher;
  private int position;
  private int line = 1;
  private String token = "";

  Tokens(String text) {
    this.text = text;
    this.matcher = TOKEN.matcher(text);
    advance();
  }

  String peek() {
    return token;
  }

  int line() {
    return line;
  }

  boolean atEnd() {
    return token.isEmpty();
  }

  boolean atName() {
    return !atEnd() && (Character.isLetter(token.charAt(0)) || "_$%".indexOf(token.charAt(0)) >= 0);
  }

  boolean atNumber() {
    return !atEnd() && Character.isDigit(token.charAt(0));
  }

  String next() {
    if (atEnd()) {
      throw PtxErrors.invalid(line, "the text ends too early");
    }
    String taken = token;
    advance();
    return taken;
  }

  boolean accept(String wanted) {
    boolean found = token.equals(wanted);
    if (found) {
      advance();
    }
    return found;
  }

  void expect(String wanted) {
    if (!accept(wanted)) {
      throw expected("'" + wanted + "'");
    }
  }

  String name() {
    if (!atName()) {
      throw expected("a name");
    }
    return next();
  }

  long integer() {
    String digits = token.endsWith("U") ? token.substring(0, token.length() - 1) : token;
    long value;
    try {
      if (digits.regionMatches(true, 0, "0x", 0, 2)) {
        value = Long.parseUnsignedLong(digits.substring(2), 16);
      } else if (digits.regionMatches(true, 0, "0b", 0, 2)) {
        value = Long.parseUnsignedLong(digits.substring(2), 2);
      } else {
        value = Long.parseUnsignedLong(digits, digits.startsWith("0") ? 8 : 10);
      }
    } catch (NumberFormatException _) {
      throw expected("an integer");
    }
    advance();
    return value;
  }

  /** Drops the current token and the rest of its line, whatever that holds. */
  void skipLine() {
    int end = text.indexOf('\n', position);
    position = end < 0 ? text.length() : end;
    advance();
  }

  /** Drops the current token, and all up to and including the next {@code last}. */
  void skipPast(char last) {
    skipTo(String.valueOf(last));
    advance();
  }

  DriverException expected(String what) {
    return PtxErrors.invalid(
        line, "expected " + what + " but found " + (atEnd() ? "the end" : "'" + token + "'"));
  }

  private void advance() {
    skipBlanks();
    if (position == text.length()) {
      token = "";
    } else if (matcher.region(position, text.length()).lookingAt()) {
      token = matcher.group();
      position = matcher.end();
    } else {
      throw PtxErrors.invalid(
          line, "unexpected character U+%04X".formatted(text.codePointAt(position)));
    }
  }

  private void skipBlanks() {
    while (position < text.length()) {
      char next = text.charAt(position);
      if (Character.isWhitespace(next)) {
        line += next == '\n' ? 1 : 0;
        position++;
      } else if (text.startsWith("//", position)) {
        int end = text.indexOf('\n', position);
        position = end < 0 ? text.length() : end;
      } else if (text.startsWith("/*", position)) {
        position += 2;
        skipTo("*/");
      } else {
        return;
      }
    }
  }

  private void skipTo(String closing) {
    int end = text.indexOf(closing, position);
    if (end < 0) {
      throw PtxErrors.invalid(line, "'" + closing + "' is missing");
    }
    for (; position < end + closing.length(); position++) {
      line += text.charAt(position) == '\n' ? 1 : 0;
    }
  }
}
