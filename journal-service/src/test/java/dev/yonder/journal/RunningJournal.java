package dev.yonder.journal;

import dev.yonder.protocol.journal.GrpcJournal;
import dev.yonder.protocol.journal.Journal;
import dev.yonder.protocol.journal.JournalAdmin;
import dev.yonder.protocol.journal.JournalKeys;
import io.grpc.BindableService;
import io.grpc.MethodDescriptor;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.List;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.grpc.server.lifecycle.GrpcServerLifecycle;

/** The whole service in this process, on loopback, and the clients that a test made for it. */
public final class RunningJournal implements AutoCloseable {
  public static final String TOKEN = "node-token";

  private final List<String> settings;
  private final List<Journal> journals = new ArrayList<>();
  private final int port;
  private ConfigurableApplicationContext context;

  /** Settings are {@code name=value}, without their prefix. */
  public RunningJournal(List<String> settings) {
    this.settings = settings;
    context = start(0);
    port = context.getBean(GrpcServerLifecycle.class).getPort();
  }

  private ConfigurableApplicationContext start(int grpcPort) {
    List<String> all = new ArrayList<>(settings);
    all.addAll(List.of("token=" + TOKEN, "grpc-port=" + grpcPort, "http-port=0"));
    return JournalApplication.start(
        all.stream().map(setting -> "--yonder.journal." + setting).toArray(String[]::new));
  }

  public String target() {
    return "127.0.0.1:" + port;
  }

  public synchronized Journal journal(String client, long epoch) {
    journals.add(GrpcJournal.connect(target(), JournalKeys.of(TOKEN, client), client, epoch));
    return journals.getLast();
  }

  public void delete(String client) throws Exception {
    try (JournalAdmin admin = JournalAdmin.connect(target(), TOKEN)) {
      admin.delete(client);
    }
  }

  /** Every method that the gRPC port serves. */
  public List<MethodDescriptor<?, ?>> methods() {
    return context.getBeansOfType(BindableService.class).values().stream()
        .flatMap(service -> service.bindService().getServiceDescriptor().getMethods().stream())
        .toList();
  }

  /** The value of one line of the Prometheus page. */
  public double metric(String series) throws IOException {
    String httpPort = context.getEnvironment().getRequiredProperty("local.server.port");
    URI page = URI.create("http://127.0.0.1:" + httpPort + "/actuator/prometheus");
    try (InputStream body = page.toURL().openStream()) {
      return new String(body.readAllBytes(), StandardCharsets.UTF_8)
          .lines()
          .filter(line -> line.startsWith(series + " "))
          .mapToDouble(line -> Double.parseDouble(line.substring(series.length())))
          .findFirst()
          .orElseThrow();
    }
  }

  public void stop() {
    context.close();
  }

  public void startAgain() {
    context = start(port);
  }

  @Override
  public void close() {
    journals.forEach(Journal::close);
    context.close();
  }
}
