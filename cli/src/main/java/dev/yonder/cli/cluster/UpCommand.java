package dev.yonder.cli.cluster;

import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.common.Installation;
import dev.yonder.cli.common.Messages;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    name = "up",
    description = "Run a cluster on this machine, in the foreground, until Ctrl-C or SIGTERM.")
public final class UpCommand implements Callable<Integer> {
  private static final int MAX_NODES = 64;

  @Option(
      names = "--nodes",
      paramLabel = "N",
      description = "How many nodes (default: 1). Each offers all of this machine's GPUs.")
  private int nodes = 1;

  @Option(names = "--simulate", description = "Give each node one simulated GPU instead.")
  private boolean simulate;

  @Option(
      names = "--dir",
      paramLabel = "DIR",
      description = "For the database, journal, logs and env file (default: a temporary folder).")
  private @Nullable Path folder;

  @Override
  public Integer call() throws IOException, InterruptedException {
    if (nodes < 1 || nodes > MAX_NODES) {
      throw new CommandFailure("--nodes must be from 1 to " + MAX_NODES + ", not " + nodes);
    }
    try (LocalCluster cluster = new LocalCluster(Installation.current(), folder)) {
      LocalCluster.Access access = cluster.start(nodes, simulate, /* journaled= */ true);
      Path variables = cluster.publish(access);
      Messages.say("ready at " + access.server() + ", with REST and metrics at " + access.url());
      Messages.say("to use it from another shell: source " + variables);
      cluster.watch();
      return 1;
    }
  }
}
