package dev.yonder.node.client;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.FollowRequest;
import java.nio.file.Path;
import java.util.Map;

/**
 * The keys that only the node may set in what it passes to a worker, since a worker trusts them.
 */
public record WorkerKeys(long checkpointSeconds, Path moduleCache, long moduleCacheBytes) {
  private static final String JOURNAL = "journal.";
  private static final String IDLE_SECONDS = "idle.seconds";

  private static final String TENANT = "tenant";

  /** A peer's message, with the node's keys in place of any that the peer gave. */
  Message set(Message request, AdmitRequest admission) {
    Message message = Message.of(request.type());
    for (Map.Entry<String, String> entry : request.entries().entrySet()) {
      if (!entry.getKey().startsWith(JOURNAL)
          && !entry.getKey().equals(IDLE_SECONDS)
          && !entry.getKey().equals(TENANT)) {
        message = message.with(entry.getKey(), entry.getValue());
      }
    }
    message =
        message
            .with("client", admission.getClient())
            .with("epoch", admission.getEpoch())
            .with("strict-replay", admission.getStrictReplay() ? 1 : 0)
            .with("checkpoint.seconds", checkpointSeconds)
            .with("modules.folder", moduleCache.toString())
            .with("modules.bytes", moduleCacheBytes);
    if (!admission.getTenant().isEmpty()) {
      message = message.with(TENANT, admission.getTenant());
    }
    if (admission.getIdleSeconds() > 0) {
      message = message.with(IDLE_SECONDS, admission.getIdleSeconds());
    }
    return admission.getJournalTarget().isEmpty()
        ? message
        : message
            .with(JOURNAL + "target", admission.getJournalTarget())
            .with(JOURNAL + "key", admission.getJournalKey());
  }

  Message follow(FollowRequest request) {
    return set(Message.of("follow"), request.getTerms())
        .with("source.host", request.getSourceHost())
        .with("source.port", request.getSourcePort())
        .with("source.ticket", request.getSourceTicket())
        .with("move", request.getMove() ? 1 : 0);
  }
}
