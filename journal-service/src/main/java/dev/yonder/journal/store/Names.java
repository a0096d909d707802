package dev.yonder.journal.store;

import dev.yonder.protocol.journal.JournalException;
import java.util.regex.Pattern;

/** Clients' ids and chunks' keys become names of files and objects, so they are restricted. */
public final class Names {
  private static final Pattern NAME = Pattern.compile("[a-z0-9-]{1,80}");

  private Names() {}

  public static String client(String id) throws JournalException {
    return checked(id, "a client's id");
  }

  public static String chunk(String key) throws JournalException {
    return checked(key, "a chunk's key");
  }

  private static String checked(String name, String what) throws JournalException {
    if (!NAME.matcher(name).matches()) {
      String shown = name.substring(0, Math.min(name.length(), 100)).replaceAll("[^ -~]", "?");
      throw Refusals.invalid(
          "%s is 1 to 80 lower-case letters, digits and dashes, not '%s'".formatted(what, shown));
    }
    return name;
  }
}
