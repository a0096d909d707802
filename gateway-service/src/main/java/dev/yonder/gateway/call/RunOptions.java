package dev.yonder.gateway.call;

import static dev.yonder.protocol.handshake.PeerText.quote;

import dev.yonder.gateway.lease.ClientOptions;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.text.Durations;
import dev.yonder.protocol.text.Labels;
import java.time.Duration;
import java.util.Locale;
import java.util.Map;
import java.util.function.BiFunction;

/** Judges the options of {@code yonder run} in a hello. None is ever ignored. */
final class RunOptions {
  private static final String PREFIX = "option.";
  private static final int MODEL_CHARACTERS = 255;

  private RunOptions() {}

  static ClientOptions check(Message hello) throws RefusedException {
    for (Map.Entry<String, String> entry : hello.entries().entrySet()) {
      if (entry.getKey().startsWith(PREFIX)) {
        check(entry.getKey().substring(PREFIX.length()), entry.getValue());
      }
    }
    return new ClientOptions(
            !isOn(hello, "no-journal"),
            isOn(hello, "strict-replay"),
            isOn(hello, "standby"),
            !isOn(hello, "no-suspend"))
        .with(terms(hello));
  }

  static Terms terms(Message request) throws RefusedException {
    String model = value(request, "gpu-model", "").strip();
    if (!model.equals(PeerText.oneLine(model, MODEL_CHARACTERS))) {
      throw invalid("gpu-model", model, "one line of at most " + MODEL_CHARACTERS + " characters");
    }
    String placement = value(request, "placement", "pack");
    if (!placement.matches("(?i)pack|spread")) {
      throw invalid("placement", placement, "pack or spread");
    }
    String priority = value(request, "priority", "0");
    if (!priority.matches("[+-]?\\d{1,3}")
        || Math.abs(Integer.parseInt(priority)) > Terms.HIGHEST_PRIORITY) {
      throw invalid(
          "priority",
          priority,
          "a whole number from -%1$d to %1$d".formatted(Terms.HIGHEST_PRIORITY));
    }
    return new Terms(
        model,
        parsed(request, "labels", "", Labels::parse),
        placement.equalsIgnoreCase("spread"),
        Integer.parseInt(priority),
        Duration.ofSeconds(parsed(request, "max-time", "0", Durations::parseSeconds)));
  }

  /** How long it will wait for a GPU. */
  static Duration patience(Message hello) throws RefusedException {
    return parsed(hello, "wait", "0", Durations::parse);
  }

  private static String value(Message request, String name, String usual) {
    return request.find(PREFIX + name).orElse(usual);
  }

  private static <T> T parsed(
      Message request, String name, String usual, BiFunction<String, String, T> parser)
      throws RefusedException {
    try {
      return parser.apply("--%s (%s)".formatted(name, variable(name)), value(request, name, usual));
    } catch (IllegalArgumentException e) {
      throw new RefusedException(RefusalCode.BAD_REQUEST, String.valueOf(e.getMessage()));
    }
  }

  private static boolean isOn(Message hello, String name) {
    return hello.find(PREFIX + name).filter(value -> !value.equals("0")).isPresent();
  }

  private static void check(String name, String value) throws RefusedException {
    switch (name) {
      case "gpus" -> {
        if (!value.matches("[1-9]\\d{0,8}")) {
          throw invalid(name, value, "a whole number from 1");
        }
        if (!value.equals("1")) {
          throw unsupported(name, " " + value, "a lease is one whole GPU");
        }
      }
      case "transport" -> {
        switch (value) {
          case "auto", "tcp", "shm" -> {}
          case "rdma" -> throw unsupported(name, " " + value, "use auto, tcp or shm");
          default -> throw invalid(name, value, "auto, tcp, shm or rdma");
        }
      }
      case "no-journal", "strict-replay", "standby", "no-suspend" -> {}
      case "memory", "sms", "exclusive" -> throw unsupported(name, "", "a lease is one whole GPU");
      case "wait", "gpu-model", "labels", "placement", "priority", "max-time" -> {}
      default ->
          throw new RefusedException(
              RefusalCode.UNSUPPORTED, "this server does not know the option " + quote(name));
    }
  }

  private static RefusedException unsupported(String name, String value, String why) {
    return new RefusedException(
        RefusalCode.UNSUPPORTED,
        "--%s%s (%s) is not supported by this server: %s"
            .formatted(name, value, variable(name), why));
  }

  private static RefusedException invalid(String name, String value, String expected) {
    return new RefusedException(
        RefusalCode.BAD_REQUEST,
        "--%s (%s) must be %s, not %s".formatted(name, variable(name), expected, quote(value)));
  }

  private static String variable(String name) {
    return "YONDER_" + name.toUpperCase(Locale.ROOT).replace('-', '_');
  }
}
