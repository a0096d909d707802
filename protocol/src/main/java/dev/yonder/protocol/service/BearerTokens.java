package dev.yonder.protocol.service;

import io.grpc.ClientInterceptor;
import io.grpc.Metadata;
import io.grpc.ServerCall;
import io.grpc.ServerCallHandler;
import io.grpc.ServerInterceptor;
import io.grpc.Status;
import io.grpc.stub.MetadataUtils;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** {@code authorization: Bearer TOKEN}, as gRPC metadata and as an HTTP header. */
public final class BearerTokens {
  private static final String SCHEME = "Bearer ";
  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);

  private BearerTokens() {}

  /** Whether a header can carry the token unchanged. */
  public static boolean isWellFormed(String token) {
    return !token.isEmpty() && token.chars().allMatch(letter -> letter > ' ' && letter <= '~');
  }

  public static Optional<String> fromHeader(@Nullable String header) {
    return header != null && header.regionMatches(true, 0, SCHEME, 0, SCHEME.length())
        ? Optional.of(header.substring(SCHEME.length()).strip())
        : Optional.empty();
  }

  public static Optional<String> fromMetadata(Metadata headers) {
    return fromHeader(headers.get(AUTHORIZATION));
  }

  /** Presents the token on every call. */
  public static ClientInterceptor presenting(String token) {
    Metadata headers = new Metadata();
    headers.put(AUTHORIZATION, SCHEME + token);
    return MetadataUtils.newAttachHeadersInterceptor(headers);
  }

  /** Refuses every call that does not present this token, with {@code refusal} as the reason. */
  public static ServerInterceptor requiring(String token, String refusal) {
    String hash = Secrets.hash(token);
    return new ServerInterceptor() {
      @Override
      public <Q, A> ServerCall.Listener<Q> interceptCall(
          ServerCall<Q, A> call, Metadata headers, ServerCallHandler<Q, A> next) {
        if (fromMetadata(headers).filter(given -> Secrets.matches(given, hash)).isPresent()) {
          return next.startCall(call, headers);
        }
        call.close(Status.UNAUTHENTICATED.withDescription(refusal), new Metadata());
        return new ServerCall.Listener<>() {};
      }
    };
  }
}
