package dev.yonder.simulator.interpreter;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.interpreter.PrintBuffer.Channel;
import dev.yonder.simulator.ptx.Space;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One thread's call of printf, or its failed assert. In the strings here a char is a byte. */
final class Printing {
  private static final int MAX_TEXT_BYTES = 64 << 10;
  private static final Pattern CONVERSION =
      Pattern.compile(
          "%%|%(?<flags>[-+ #0]*)(?<width>\\*|\\d*)(?:\\.(?<precision>\\*|\\d*))?"
              + "(?<size>hh?|ll?|[zjt]|)(?<type>[cdiouxXpeEfFgGaAs])");

  private final Lane lane;
  private long nextArgument;
  private int argumentCount;

  private Printing(Lane lane, long arguments) {
    this.lane = lane;
    nextArgument = arguments;
  }

  /** Returns, as CUDA's does, how many arguments it took, or -1 if there is no format. */
  static int printf(Lane lane, long format, long arguments) {
    if (format == 0) {
      return -1;
    }
    Printing call = new Printing(lane, arguments);
    Matcher matcher = CONVERSION.matcher(text(lane, format, MAX_TEXT_BYTES));
    String message = matcher.replaceAll(_ -> Matcher.quoteReplacement(call.convert(matcher)));
    lane.block.output.add(Channel.STDOUT, message.getBytes(ISO_8859_1));
    return call.argumentCount;
  }

  static DriverException failedAssertion(
      Lane lane, long condition, long file, int line, long function) {
    byte[] message =
        "%s:%d: %s: block: %s, thread: %s Assertion `%s` failed.\n"
            .formatted(
                text(lane, file, MAX_TEXT_BYTES),
                line,
                text(lane, function, MAX_TEXT_BYTES),
                bracketed(lane.block.position()),
                bracketed(lane.position),
                text(lane, condition, MAX_TEXT_BYTES))
            .getBytes(ISO_8859_1);
    lane.block.output.add(Channel.STDERR, message);
    return new DriverException(Result.ASSERT, new String(message, UTF_8).strip());
  }

  private String convert(Matcher conversion) {
    String type = conversion.group("type");
    if (type == null) {
      return "%";
    }
    String start = "%" + conversion.group("flags") + number(conversion.group("width"));
    int limit = MAX_TEXT_BYTES;
    String written = conversion.group("precision");
    if (written != null) {
      String precision = number(written);
      if (precision.matches("\\d{0,9}")) {
        start += "." + precision;
        limit = Math.min(limit, Integer.parseInt("0" + precision));
      }
    }
    String size = conversion.group("size");
    return switch (type) {
      case "s" -> Stdio.format(start + type, text(lane, take(Long.BYTES), limit));
      case "c" -> Stdio.format(start + type, take(Integer.BYTES));
      case "d", "i", "o", "u", "x", "X" ->
          Stdio.format(start + size + type, take(size.matches("h*") ? Integer.BYTES : Long.BYTES));
      default -> Stdio.format(start + type, take(Long.BYTES));
    };
  }

  private String number(String written) {
    return written.equals("*") ? Integer.toString((int) take(Integer.BYTES)) : written;
  }

  /** Each argument is at the next multiple of its size. */
  private long take(int bytes) {
    long address = Layout.align(nextArgument, bytes);
    nextArgument = address + bytes;
    argumentCount++;
    return read(lane, address, bytes);
  }

  private static String text(Lane lane, long address, int limit) {
    if (address == 0) {
      return "(null)";
    }
    StringBuilder text = new StringBuilder();
    for (long next;
        text.length() < limit && (next = read(lane, address + text.length(), 1)) != 0; ) {
      text.append((char) (next & 0xff));
    }
    return text.toString();
  }

  private static long read(Lane lane, long address, int bytes) {
    Memory memory = lane.block.memory;
    long offset = memory.locate(lane, Space.GENERIC, address, bytes, false);
    return Memory.read(memory.located(), offset, bytes);
  }

  private static String bracketed(Dimensions position) {
    return "[%d,%d,%d]".formatted(position.x(), position.y(), position.z());
  }
}
