package dev.yonder.journal.api;

import dev.yonder.journal.store.JournalStore;
import dev.yonder.journal.store.Names;
import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.v1.DeleteJournalRequest;
import dev.yonder.protocol.v1.JournalAdministrationGrpc;
import dev.yonder.protocol.v1.JournalDone;
import io.grpc.BindableService;
import io.grpc.ServerInterceptors;
import io.grpc.ServerServiceDefinition;
import io.grpc.stub.StreamObserver;
import io.micrometer.core.instrument.MeterRegistry;

/** The gateway's calls. */
public final class AdministrationService
    implements BindableService, JournalAdministrationGrpc.AsyncService {
  private final JournalStore store;
  private final String nodeToken;
  private final Answers answers;

  public AdministrationService(JournalStore store, String nodeToken, MeterRegistry meters) {
    this.store = store;
    this.nodeToken = nodeToken;
    this.answers = new Answers(meters);
  }

  @Override
  public ServerServiceDefinition bindService() {
    return ServerInterceptors.intercept(
        JournalAdministrationGrpc.bindService(this),
        BearerTokens.requiring(nodeToken, "that is not its node token"));
  }

  @Override
  public void delete(DeleteJournalRequest request, StreamObserver<JournalDone> caller) {
    answers.give(
        "delete",
        caller,
        () -> {
          store.delete(Names.client(request.getClient()));
          return JournalDone.getDefaultInstance();
        });
  }
}
