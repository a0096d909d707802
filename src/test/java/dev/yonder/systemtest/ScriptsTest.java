package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Command;
import dev.yonder.systemtest.fixture.Result;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The launcher, the bundle and the benchmark's own checks. */
class ScriptsTest {
  @TempDir Path folder;

  @Test
  void theLauncherIsSilentWhenNothingHasChanged() {
    Result help = Checkout.yonder("run", "--help").run().assertSuccess();

    assertThat(help.output()).contains("--simulate");
    assertThat(help.errors()).isEmpty();
  }

  @Test
  void theLauncherSaysWhatToInstallWhenThereIsNoCompiler() {
    Path root = Checkout.ROOT;
    Command.of("cp", "-r", root.resolve("yonder"), root.resolve("pom.xml"), root.resolve("scripts"))
        .arguments(folder)
        .run()
        .assertSuccess();

    Result result = Command.of(folder.resolve("yonder"), "demo").with("CXX", "no-such-c++").run();

    assertThat(result.assertStatus(1).output()).isEmpty();
    assertThat(result.errors()).contains("no-such-c++", "apt-get install g++");
  }

  @Test
  void aBundleRunsTheDemoOnItsOwnJava() throws IOException {
    Path bundle = folder.resolve("bundle.tar.xz");
    Path place = folder.resolve("with a space");
    Command.ofOptionalTool("python3")
        .arguments(Checkout.ROOT.resolve("benchmarks/pack.py"), "--output", bundle)
        .start()
        .finish(Duration.ofMinutes(15))
        .assertSuccess();
    Command.of("python3", "-m", "tarfile", "-e", bundle, place).run().assertSuccess();
    Path yonder = place.resolve("yonder/yonder");

    assertThat(Files.size(bundle)).isLessThan(60 << 20);
    assertThat(Command.of(yonder, "doctor").run().output()).contains("yonder/build/runtime");
    assertThat(Command.of(yonder, "demo", "--simulate").run().assertSuccess().output())
        .contains("results are right");
  }

  @Test
  void theBenchmarkNoticesWrongRuns() {
    Result tests =
        Command.ofOptionalTool("python3")
            .arguments("-m", "unittest", "discover", "-s", Checkout.ROOT.resolve("benchmarks"))
            .run();

    assertThat(tests.assertSuccess().errors()).containsPattern("Ran [1-9]\\d* tests");
  }
}
