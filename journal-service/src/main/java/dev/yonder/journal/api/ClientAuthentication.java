package dev.yonder.journal.api;

import dev.yonder.protocol.journal.JournalKeys;
import dev.yonder.protocol.journal.JournalWire;
import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.service.Secrets;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;

/** Admits a call only with the key of the client that it names, before its message is read. */
final class ClientAuthentication implements ServerInterceptor {
  static final Context.Key<String> CLIENT = Context.key("client");

  private final String nodeToken;

  ClientAuthentication(String nodeToken) {
    this.nodeToken = nodeToken;
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    String client = headers.get(JournalWire.CLIENT);
    String key = BearerTokens.fromMetadata(headers).orElse("");
    if (client != null && Secrets.matches(key, Secrets.hash(JournalKeys.of(nodeToken, client)))) {
      return Contexts.interceptCall(
          Context.current().withValue(CLIENT, client), call, headers, next);
    }
    call.close(
        Status.UNAUTHENTICATED.withDescription(
            "that is not this client's key; the journal and the nodes need the same node token"),
        new Metadata());
    return new ServerCall.Listener<>() {};
  }
}
