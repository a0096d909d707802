package dev.yonder.cli;

import dev.yonder.cli.common.CommandFailure;
import dev.yonder.cli.common.Installation;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Unmatched;

@Command(
    name = "test",
    description = "Run every test that needs no GPU.",
    footer = {"", "Other arguments go to Maven, as in: yonder test -pl protocol"})
final class TestCommand implements Callable<Integer> {
  @Unmatched private List<String> mavenArguments = new ArrayList<>();

  @Override
  public Integer call() throws IOException, InterruptedException {
    Installation installation = Installation.current();
    Path maven = installation.root().resolve("mvnw");
    if (!Files.exists(maven)) {
      throw new CommandFailure("a bundle has no tests; run them in a checkout of the sources");
    }
    List<String> command =
        new ArrayList<>(List.of(maven.toString(), "--batch-mode", "--no-transfer-progress"));
    command.addAll(mavenArguments);
    command.add("verify");
    ProcessBuilder builder = new ProcessBuilder(command).directory(installation.root().toFile());
    builder.environment().put("JAVA_HOME", installation.javaHome().toString());
    Process tests = builder.inheritIO().start();
    Runtime.getRuntime().addShutdownHook(new Thread(tests::destroy, "stop-tests"));
    return tests.waitFor();
  }
}
