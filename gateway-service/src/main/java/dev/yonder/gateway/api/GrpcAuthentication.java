package dev.yonder.gateway.api;

import static java.util.Objects.requireNonNull;

import dev.yonder.gateway.tenant.Authenticator;
import dev.yonder.gateway.tenant.Credential;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.service.Gate;
import io.grpc.Context;
import io.grpc.Contexts;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;

/**
 * Lets a call through only with a user's token that is within its limits, and notes whose it is.
 */
final class GrpcAuthentication implements ServerInterceptor {
  private static final Context.Key<Credential> CALLER = Context.key("yonder.caller");

  private final Authenticator authenticator;

  /** A call that waits holds a thread. */
  private final Gate calls = new Gate(1024);

  GrpcAuthentication(Authenticator authenticator) {
    this.authenticator = authenticator;
  }

  /** Who made the call that this thread is answering. */
  static Credential caller() {
    return requireNonNull(CALLER.get());
  }

  @Override
  public <Q, A> ServerCall.Listener<Q> interceptCall(
      ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
    Credential caller;
    try {
      caller = authenticator.admit(BearerTokens.fromMetadata(headers).orElse(""));
    } catch (RefusedException e) {
      return refuse(
          call,
          e.code() == RefusalCode.UNAUTHENTICATED
              ? Status.UNAUTHENTICATED
              : Status.RESOURCE_EXHAUSTED,
          e.reason());
    }
    if (!calls.enter(caller.id())) {
      return refuse(
          call,
          Status.RESOURCE_EXHAUSTED,
          "this token has " + calls.limit() + " calls under way, which is the limit");
    }
    // A call's context is cancelled however the call ends.
    Context.current().addListener(_ -> calls.leave(caller.id()), Runnable::run);
    return Contexts.interceptCall(Context.current().withValue(CALLER, caller), call, headers, next);
  }

  private static <Q, A> ServerCall.Listener<Q> refuse(
      ServerCall<Q, A> call, Status status, String reason) {
    call.close(status.withDescription(reason), new Metadata());
    return new ServerCall.Listener<>() {};
  }
}
