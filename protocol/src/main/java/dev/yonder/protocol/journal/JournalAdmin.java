package dev.yonder.protocol.journal;

import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.v1.DeleteJournalRequest;
import dev.yonder.protocol.v1.JournalAdministrationGrpc;
import java.time.Duration;
import java.util.List;

/** The gateway's view of the journal service. Thread-safe. */
public final class JournalAdmin implements AutoCloseable {
  private static final Duration DEADLINE = Duration.ofSeconds(30);

  private final JournalConnection connection;

  private JournalAdmin(JournalConnection connection) {
    this.connection = connection;
  }

  /** Uses no network until the first call. The target is HOST:PORT. */
  public static JournalAdmin connect(String target, String nodeToken) {
    return new JournalAdmin(
        new JournalConnection(target, List.of(BearerTokens.presenting(nodeToken))));
  }

  /** Drops all that is stored for the client, and fences every epoch. It may be repeated. */
  public void delete(String clientId) throws JournalException {
    connection.call(
        JournalAdministrationGrpc.getDeleteMethod(),
        DeleteJournalRequest.newBuilder().setClient(clientId).build(),
        DEADLINE);
  }

  @Override
  public void close() {
    connection.close();
  }
}
