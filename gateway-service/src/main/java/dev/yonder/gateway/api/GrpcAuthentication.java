package dev.yonder.gateway.api;

import dev.yonder.gateway.tenant.Tokens;
import dev.yonder.protocol.service.BearerTokens;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import java.util.Optional;

/** Lets a call through only with a tenant's token, and notes whose it is. */
final class GrpcAuthentication implements ServerInterceptor {
  static final Context.Key<String> TENANT = Context.key("yonder.tenant");

  private final Tokens tokens;

  GrpcAuthentication(Tokens tokens) {
    this.tokens = tokens;
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    Optional<String> tenant = BearerTokens.fromMetadata(headers).flatMap(tokens::authenticate);
    if (tenant.isEmpty()) {
      call.close(
          Status.UNAUTHENTICATED.withDescription(
              "the server does not accept this token; check YONDER_TOKEN"),
          new Metadata());
      return new ServerCall.Listener<>() {};
    }
    return Contexts.interceptCall(
        Context.current().withValue(TENANT, tenant.get()), call, headers, next);
  }
}
