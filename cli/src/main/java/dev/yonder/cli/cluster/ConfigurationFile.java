package dev.yonder.cli.cluster;

import dev.yonder.cli.common.CommandFailure;
import dev.yonder.protocol.text.TextFiles;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A service's settings, one {@code name = value} on each line, with {@code #} before a comment. */
final class ConfigurationFile {
  private static final Pattern SETTING = Pattern.compile("([\\w.-]+)\\s*=\\s*(.*)");
  private static final Pattern SECRET = Pattern.compile("(?i).*(token|secret-?key|password)");

  private ConfigurationFile() {}

  /** Each name is one of the options, or a whole Spring property, which has a dot. */
  static Map<String, String> read(String path, Set<String> options) {
    List<String> lines = CommandFailure.parsing(() -> TextFiles.lines("--config", path));
    Map<String, String> settings = new LinkedHashMap<>();
    for (int index = 0; index < lines.size(); index++) {
      String line = lines.get(index).strip();
      if (line.isEmpty() || line.startsWith("#")) {
        continue;
      }
      String place = path + ", line " + (index + 1) + ": ";
      Matcher setting = SETTING.matcher(line);
      if (!setting.matches()) {
        throw new CommandFailure(place + "write name = value");
      }
      String name = setting.group(1);
      if (SECRET.matcher(name).matches()) {
        throw new CommandFailure(
            place
                + name
                + " would show on the service's command line; give it in the environment, or a token by token-file");
      }
      if (!options.contains(name) && !name.contains(".")) {
        throw new CommandFailure(
            place
                + "there is no setting '"
                + name
                + "'; there are "
                + String.join(", ", new TreeSet<>(options)));
      }
      if (settings.put(name, setting.group(2)) != null) {
        throw new CommandFailure(place + name + " is ambiguous, since it is set twice");
      }
    }
    return settings;
  }
}
