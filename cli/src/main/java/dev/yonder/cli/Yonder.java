package dev.yonder.cli;

import dev.yonder.cli.access.AuditCommand;
import dev.yonder.cli.access.TenantCommand;
import dev.yonder.cli.access.TokenCommand;
import dev.yonder.cli.cluster.ServiceCommand;
import dev.yonder.cli.cluster.UpCommand;
import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.inspect.DoctorCommand;
import dev.yonder.cli.inspect.StatusCommand;
import dev.yonder.cli.move.CancelCommand;
import dev.yonder.cli.move.CheckpointCommand;
import dev.yonder.cli.move.DrainCommand;
import dev.yonder.cli.move.MigrateCommand;
import dev.yonder.cli.move.SuspendCommand;
import dev.yonder.cli.run.DemoCommand;
import dev.yonder.cli.run.RunCommand;
import dev.yonder.sdk.YonderException;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.Set;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ExitCode;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.ScopeType;

@Command(
    name = "yonder",
    description = "Runs unmodified CUDA programs on remote GPUs.",
    synopsisSubcommandLabel = "COMMAND")
public final class Yonder {
  private static final Set<String> PLANNED_COMMANDS = Set.of("bench");

  @Option(
      names = {"-h", "--help"},
      usageHelp = true,
      scope = ScopeType.INHERIT,
      description = "Show this help.")
  boolean help;

  private Yonder() {}

  public static void main(String[] arguments) {
    System.exit(commandLine().execute(arguments.length > 0 ? arguments : new String[] {"--help"}));
  }

  static CommandLine commandLine() {
    return new CommandLine(new Yonder())
        .addSubcommand(new DemoCommand())
        .addSubcommand(new TestCommand())
        // The program's arguments are not ours to read: they must stay the end of the line.
        .addSubcommand(new CommandLine(new RunCommand()).setStopAtPositional(true))
        .addSubcommand(new UpCommand())
        .addSubcommand(ServiceCommand.gateway())
        .addSubcommand(ServiceCommand.journal())
        .addSubcommand(ServiceCommand.node())
        .addSubcommand(new StatusCommand())
        .addSubcommand(new MigrateCommand())
        .addSubcommand(new DrainCommand())
        .addSubcommand(new CheckpointCommand())
        .addSubcommand(new SuspendCommand())
        .addSubcommand(new CancelCommand())
        .addSubcommand(new TenantCommand())
        .addSubcommand(new TokenCommand())
        .addSubcommand(new AuditCommand())
        .addSubcommand(new DoctorCommand())
        .setExpandAtFiles(false)
        .setUsageHelpWidth(100)
        .setParameterExceptionHandler(Yonder::reportMisuse)
        .setExecutionExceptionHandler((failure, command, _) -> reportFailure(failure, command));
  }

  private static int reportMisuse(ParameterException misuse, String[] arguments) {
    CommandLine command = misuse.getCommandLine();
    String advice = "see `" + command.getCommandSpec().qualifiedName() + " --help`";
    String message =
        PLANNED_COMMANDS.contains(arguments[0])
            ? CommandFailure.unsupported("`yonder " + arguments[0] + "`", advice).getMessage()
            : misuse.getMessage() + "; " + advice;
    command.getErr().println("yonder: " + message);
    return ExitCode.USAGE;
  }

  private static int reportFailure(Exception failure, CommandLine command) throws Exception {
    PrintWriter error = command.getErr();
    switch (failure) {
      case CommandFailure _, YonderException _ -> error.println("yonder: " + failure.getMessage());
      // The message of a file's exception is often its path alone; the class says what happened.
      case IOException _ -> error.println("yonder: " + failure);
      default -> throw failure;
    }
    return ExitCode.SOFTWARE;
  }
}
