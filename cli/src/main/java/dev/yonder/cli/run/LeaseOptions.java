package dev.yonder.cli.run;

import dev.yonder.cli.common.CommandFailure;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The options of {@code run} that reach the client libraries, each as a variable. */
final class LeaseOptions {
  private static final String WHOLE_GPU = "a lease is one whole GPU";

  @Option(names = "--stats", description = "End with each process's counts of calls and bytes.")
  private boolean stats;

  @Option(names = "--relay", description = "Reach the node through the gateway.")
  private boolean relay;

  @Option(
      names = "--transport",
      paramLabel = "auto|tcp|shm",
      description = "With auto, shared memory on the node's machine, and else TCP.")
  private @Nullable String transport;

  @Option(names = "--gpus", paramLabel = "N", description = "How many GPUs. Only 1 is supported.")
  private @Nullable Integer gpus;

  @Option(names = "--no-journal", description = "Keep no journal, and so end with the node.")
  private boolean noJournal;

  @Option(names = "--strict-replay", description = "Fail if a replay after a failover differs.")
  private boolean strictReplay;

  @Option(names = "--standby", description = "Keep a second GPU in step, for a quick failover.")
  private boolean standby;

  @Option(
      names = "--no-suspend",
      description = "Keep the GPU while idle, and from higher priorities.")
  private boolean noSuspend;

  @Option(names = "--memory", hidden = true)
  private @Nullable String memory;

  @Option(names = "--sms", hidden = true)
  private @Nullable String sms;

  @Option(names = "--exclusive", hidden = true)
  private boolean exclusive;

  @Mixin private SchedulingOptions scheduling = new SchedulingOptions();

  /** Throws {@link CommandFailure} for what this release cannot do, before anything starts. */
  Map<String, String> variables() {
    refuseIf(memory != null, "--memory", WHOLE_GPU);
    refuseIf(sms != null, "--sms", WHOLE_GPU);
    refuseIf(exclusive, "--exclusive", WHOLE_GPU + " already");
    if (standby && noJournal) {
      throw new CommandFailure(
          "--standby cannot go with --no-journal, since a standby reads the journal");
    }
    if (strictReplay && noJournal) {
      throw new CommandFailure(
          "--strict-replay cannot go with --no-journal, which replays nothing");
    }

    Map<String, String> variables = new LinkedHashMap<>(scheduling.variables());
    if (gpus != null) {
      if (gpus < 1) {
        throw new CommandFailure("--gpus must be at least 1, not " + gpus);
      }
      refuseIf(gpus > 1, "--gpus " + gpus, WHOLE_GPU);
      variables.put("YONDER_GPUS", gpus.toString());
    }
    if (transport != null) {
      switch (transport) {
        case "auto", "tcp", "shm" -> variables.put("YONDER_TRANSPORT", transport);
        case "rdma" ->
            throw CommandFailure.unsupported("--transport " + transport, "use auto, tcp or shm");
        default ->
            throw new CommandFailure(
                "--transport must be auto, tcp or shm, not '" + transport + "'");
      }
    }
    if (stats) {
      variables.put("YONDER_STATS", "1");
    }
    if (relay) {
      variables.put("YONDER_RELAY", "1");
    }
    if (noJournal) {
      variables.put("YONDER_NO_JOURNAL", "1");
    }
    if (strictReplay) {
      variables.put("YONDER_STRICT_REPLAY", "1");
    }
    if (standby) {
      variables.put("YONDER_STANDBY", "1");
    }
    if (noSuspend) {
      variables.put("YONDER_NO_SUSPEND", "1");
    }
    return variables;
  }

  boolean journaled() {
    return !noJournal;
  }

  /** How many nodes a cluster that is started for this program needs. */
  int nodes(Map<String, String> environment) {
    String variable = environment.getOrDefault("YONDER_STANDBY", "").strip();
    return standby || !(variable.isEmpty() || variable.equals("0")) ? 2 : 1;
  }

  private static void refuseIf(boolean given, String option, String instead) {
    if (given) {
      throw CommandFailure.unsupported(option, instead);
    }
  }
}
