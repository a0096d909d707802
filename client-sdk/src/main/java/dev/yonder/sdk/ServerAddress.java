package dev.yonder.sdk;

import static dev.yonder.protocol.handshake.PeerText.quote;

import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A gateway's call port: the one address that a user needs to know. */
public record ServerAddress(String host, int port) {
  public static final int DEFAULT_PORT = 14833;

  private static final Pattern SYNTAX =
      Pattern.compile("(?:(?<name>[\\w.-]+)|\\[(?<ipv6>[\\w:.%]+)])(?::(?<port>\\d{1,9}))?");

  public ServerAddress {
    if (port < 1 || port > 65535) {
      throw new IllegalArgumentException("the port must be from 1 to 65535, not " + port);
    }
  }

  /** Reads {@code HOST}, {@code HOST:PORT} or {@code [IPV6]:PORT}. */
  public static ServerAddress parse(String text) {
    Matcher match = SYNTAX.matcher(text);
    if (!match.matches()) {
      throw new IllegalArgumentException(
          "a server is HOST, HOST:PORT or [IPV6]:PORT, not " + quote(text));
    }
    String name = match.group("name");
    String port = match.group("port");
    return new ServerAddress(
        name != null ? name : match.group("ipv6"),
        port != null ? Integer.parseInt(port) : DEFAULT_PORT);
  }

  /** Reads a list of at least one, which commas or spaces divide. */
  public static List<ServerAddress> parseAll(String text) {
    List<ServerAddress> servers = new ArrayList<>();
    for (String item : text.split("[\\s,]+", -1)) {
      if (item.matches("\\d+")) {
        throw new IllegalArgumentException(
            quote(item) + " is no host; if it is a port, write HOST:" + item);
      }
      if (!item.isEmpty()) {
        servers.add(parse(item));
      }
    }
    if (servers.isEmpty()) {
      throw new IllegalArgumentException(quote(text) + " names no server");
    }
    return List.copyOf(servers);
  }

  @Override
  public String toString() {
    return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
  }
}
