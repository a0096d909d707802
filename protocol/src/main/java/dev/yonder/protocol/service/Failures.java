package dev.yonder.protocol.service;

import java.util.List;

/** Turns the failure that stopped a service from starting into one line for its operator. */
public final class Failures {
  /** Exceptions from these packages only say which bean was being made. */
  private static final List<String> WRAPPERS =
      List.of(
          "org.springframework.beans.",
          "org.springframework.context.",
          "org.springframework.boot.context.properties.ConfigurationPropertiesBindException");

  private Failures() {}

  public static String describe(Throwable failure) {
    StringBuilder line = new StringBuilder();
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      String type = cause.getClass().getName();
      if (cause.getCause() != null && WRAPPERS.stream().anyMatch(type::startsWith)) {
        continue;
      }
      String message = cause.getMessage();
      String text = message == null ? type : message.strip().replaceAll("\\s+", " ");
      if (line.indexOf(text) < 0) {
        line.append(line.isEmpty() ? "" : ": ").append(text);
      }
    }
    return line.toString();
  }
}
