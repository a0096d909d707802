package dev.yonder.cli.run;

import dev.yonder.cli.common.CommandFailure;
import dev.yonder.protocol.text.Durations;
import dev.yonder.protocol.text.Labels;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options of {@code run} that say which GPU a lease gets, when, and for how long. */
final class SchedulingOptions {
  @Option(
      names = "--wait",
      paramLabel = "TIME",
      description = "Queue so long for a GPU, such as 10m.")
  private @Nullable String waitTime;

  @Option(
      names = "--gpu-model",
      paramLabel = "NAME",
      description = "Words of its name, such as H100, or A100,H100.")
  private @Nullable String model;

  @Option(
      names = {"--labels", "--label"},
      paramLabel = "KEY=VALUE,...",
      description = "What its node must have.")
  private List<String> labels = new ArrayList<>();

  @Option(
      names = "--placement",
      paramLabel = "pack|spread",
      description = "Prefer the fullest node (default) or the emptiest.")
  private @Nullable String placement;

  @Option(
      names = "--priority",
      paramLabel = "N",
      description = "From -100 to 100 (default: 0). Higher goes first.")
  private @Nullable Integer priority;

  @Option(
      names = "--max-time",
      paramLabel = "TIME",
      description = "End the lease once it has held a GPU so long.")
  private @Nullable String maxTime;

  /** Throws {@link CommandFailure} for a value that no cluster would take. */
  Map<String, String> variables() {
    Map<String, String> variables = new LinkedHashMap<>();
    if (waitTime != null) {
      variables.put("YONDER_WAIT", time("--wait", waitTime));
    }
    if (maxTime != null) {
      variables.put("YONDER_MAX_TIME", time("--max-time", maxTime));
    }
    if (model != null) {
      variables.put("YONDER_GPU_MODEL", model);
    }
    if (!labels.isEmpty()) {
      variables.put(
          "YONDER_LABELS",
          CommandFailure.parsing(() -> Labels.parse("--labels", String.join(",", labels)))
              .toString());
    }
    if (placement != null) {
      if (!placement.matches("(?i)pack|spread")) {
        throw new CommandFailure("--placement must be pack or spread, not '" + placement + "'");
      }
      variables.put("YONDER_PLACEMENT", placement);
    }
    if (priority != null) {
      variables.put("YONDER_PRIORITY", priority.toString());
    }
    return variables;
  }

  private static String time(String option, String text) {
    return Durations.format(CommandFailure.parsing(() -> Durations.parse(option, text)));
  }
}
