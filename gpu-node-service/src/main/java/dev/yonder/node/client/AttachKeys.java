package dev.yonder.node.client;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.v1.AdmitRequest;
import java.util.Map;

/** The keys of an attach that only the node may set, since a worker trusts them. */
final class AttachKeys {
  private static final String JOURNAL = "journal.";

  private AttachKeys() {}

  /** The client's message, with the node's keys in place of any that the client gave. */
  static Message set(Message request, AdmitRequest admission, long checkpointSeconds) {
    Message attach = Message.of("attach");
    for (Map.Entry<String, String> entry : request.entries().entrySet()) {
      if (!entry.getKey().startsWith(JOURNAL)) {
        attach = attach.with(entry.getKey(), entry.getValue());
      }
    }
    attach =
        attach
            .with("client", admission.getClient())
            .with("epoch", admission.getEpoch())
            .with("strict-replay", admission.getStrictReplay() ? 1 : 0)
            .with("checkpoint.seconds", checkpointSeconds);
    return admission.getJournalTarget().isEmpty()
        ? attach
        : attach
            .with(JOURNAL + "target", admission.getJournalTarget())
            .with(JOURNAL + "key", admission.getJournalKey());
  }
}
