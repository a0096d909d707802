package dev.yonder.journal;

import static dev.yonder.journal.Samples.bytes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatRuntimeException;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.protocol.journal.GrpcJournal;
import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.JournalKeys;
import dev.yonder.protocol.journal.JournalWire;
import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.service.Failures;
import dev.yonder.protocol.v1.JournalDone;
import io.grpc.CallOptions;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.MethodDescriptor;
import io.grpc.protobuf.ProtoUtils;
import io.grpc.stub.ClientCalls;
import io.grpc.stub.MetadataUtils;
import java.io.File;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The service as a process, here always without the S3 client, which is optional. */
@Timeout(300)
class JournalApplicationTest {
  private static final int RECORD_BYTES = 300_000;

  @TempDir private Path folder;
  private final List<Process> processes = new ArrayList<>();

  @AfterEach
  void killProcesses() {
    processes.forEach(process -> process.destroyForcibly().onExit().join());
  }

  @Test
  void everyAcknowledgedRecordSurvivesSigkill() throws Exception {
    String store = "--yonder.journal.data-dir=" + folder.resolve("data");
    Process first = launch(store);
    long acknowledged = 0;
    try (Journal journal = connect(first, 1)) {
      while (true) {
        journal.append(acknowledged, bytes(acknowledged, RECORD_BYTES));
        if (++acknowledged == 20) {
          var _ = CompletableFuture.runAsync(first::destroyForcibly);
        }
      }
    } catch (JournalException e) {
      assertThat(e.kind()).isEqualTo(JournalException.Kind.UNAVAILABLE);
    }
    first.waitFor();

    try (Journal journal = connect(launch(store), 2)) {
      long next = journal.open().nextIndex();
      assertThat(next).isGreaterThanOrEqualTo(20).isBetween(acknowledged, acknowledged + 1);
      for (long index = 0; index < next; index++) {
        assertThat(journal.read(index)).isEqualTo(bytes(index, RECORD_BYTES));
      }
    }
  }

  @Test
  void s3WithoutItsClientIsAClearError() throws Exception {
    Process process =
        launch(
            "--yonder.journal.s3.bucket=journals",
            "--yonder.journal.s3.endpoint=http://127.0.0.1:1",
            "--yonder.journal.s3.access-key=access",
            "--yonder.journal.s3.secret-key=secret");
    assertThat(process.waitFor()).isEqualTo(1);
    assertThat(folder.resolve("log")).content().contains("this installation has no S3 client");
  }

  @Test
  void everyGrpcMethodRefusesNoKeyAWrongOneAndAnotherClients() {
    try (RunningJournal journal =
        new RunningJournal(List.of("data-dir=" + folder, "max-bytes=0.5 GiB"))) {
      ManagedChannel channel =
          ManagedChannelBuilder.forTarget(journal.target()).usePlaintext().build();
      Metadata headers = new Metadata();
      headers.put(JournalWire.CLIENT, "ours");
      Channel named =
          ClientInterceptors.intercept(channel, MetadataUtils.newAttachHeadersInterceptor(headers));
      try {
        assertThat(journal.methods())
            .hasSizeGreaterThan(7)
            .allSatisfy(
                method -> {
                  assertUnauthenticated(named, method);
                  for (String key :
                      List.of("wrong", JournalKeys.of(RunningJournal.TOKEN, "theirs"))) {
                    assertUnauthenticated(
                        ClientInterceptors.intercept(named, BearerTokens.presenting(key)), method);
                  }
                });
      } finally {
        channel.shutdownNow();
      }
    }
  }

  @Test
  void badSettingsAreNamed() {
    assertStartFails("choose one store");
    assertStartFails("max-bytes must be positive", "data-dir=" + folder, "max-bytes=0");
    assertStartFails("max-bytes '10Gb' is ambiguous", "data-dir=" + folder, "max-bytes=10Gb");
    assertStartFails("set s3.bucket", "s3.region=here");
  }

  private static void assertStartFails(String why, String... settings) {
    assertThatRuntimeException()
        .isThrownBy(() -> new RunningJournal(List.of(settings)).close())
        .satisfies(failure -> assertThat(Failures.describe(failure)).contains(why));
  }

  private Process launch(String... settings) throws Exception {
    Files.deleteIfExists(folder.resolve("ready"));
    String classPath =
        Arrays.stream(System.getProperty("java.class.path").split(File.pathSeparator))
            .filter(entry -> !entry.contains("/software/amazon/"))
            .collect(Collectors.joining(File.pathSeparator));
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    command.addAll(List.of("-XX:TieredStopAtLevel=1", "-cp", classPath));
    command.add(JournalApplication.class.getName());
    command.addAll(List.of("--yonder.journal.grpc-port=0", "--yonder.journal.http-port=0"));
    command.add("--yonder.journal.ready-file=" + folder.resolve("ready"));
    command.addAll(List.of(settings));
    ProcessBuilder builder = new ProcessBuilder(command).redirectErrorStream(true);
    builder.environment().put("YONDER_JOURNAL_TOKEN", RunningJournal.TOKEN);
    processes.add(builder.redirectOutput(folder.resolve("log").toFile()).start());
    return processes.getLast();
  }

  private Journal connect(Process process, long epoch) throws Exception {
    while (!Files.exists(folder.resolve("ready"))) {
      assertThat(process.isAlive()).as(Files.readString(folder.resolve("log"))).isTrue();
      Thread.sleep(50);
    }
    Properties ready = new Properties();
    try (Reader reader = Files.newBufferedReader(folder.resolve("ready"))) {
      ready.load(reader);
    }
    return GrpcJournal.connect(
        "127.0.0.1:" + ready.getProperty("grpc.port"),
        JournalKeys.of(RunningJournal.TOKEN, "client"),
        "client",
        epoch);
  }

  private static void assertUnauthenticated(Channel sender, MethodDescriptor<?, ?> method) {
    var empty = ProtoUtils.marshaller(JournalDone.getDefaultInstance());
    assertThatThrownBy(
            () ->
                ClientCalls.blockingUnaryCall(
                    sender,
                    method.toBuilder(empty, empty).build(),
                    CallOptions.DEFAULT,
                    JournalDone.getDefaultInstance()))
        .as(method.getFullMethodName())
        .hasMessageStartingWith("UNAUTHENTICATED");
  }
}
