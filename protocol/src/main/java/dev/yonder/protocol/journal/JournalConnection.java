package dev.yonder.protocol.journal;

import dev.yonder.protocol.journal.JournalException.Kind;
import io.grpc.CallOptions;
import io.grpc.ClientInterceptor;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.MethodDescriptor;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.ClientCalls;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One connection to the journal service, made by the first call. Thread-safe. */
final class JournalConnection implements AutoCloseable {
  private final String target;
  private final List<ClientInterceptor> credentials;
  private @Nullable ManagedChannel channel;
  private boolean closed;

  JournalConnection(String target, List<ClientInterceptor> credentials) {
    if (!target.matches("[\\w.\\-:\\[\\]]+:\\d{1,5}")) {
      throw new IllegalArgumentException("a journal must be HOST:PORT, not '" + target + "'");
    }
    this.target = target;
    this.credentials = credentials;
  }

  /** The request is written and the answer parsed on the calling thread. */
  <Q, A> A call(MethodDescriptor<Q, A> method, Q request, Duration deadline)
      throws JournalException {
    ManagedChannel current = channel();
    try {
      return ClientCalls.blockingUnaryCall(
          current, method, CallOptions.DEFAULT.withDeadlineAfter(deadline), request);
    } catch (StatusRuntimeException e) {
      Status status = e.getStatus();
      Kind kind = JournalWire.kindOf(status);
      if (kind == Kind.UNAVAILABLE) {
        // The caller paces its retries. gRPC's back-off would hide a restarted service for minutes,
        // and a connection to a silent replica would be kept for ever.
        current.enterIdle();
      }
      String reason = Objects.requireNonNullElse(status.getDescription(), status.getCode().name());
      Throwable cause = status.getCause();
      throw new JournalException(
          kind,
          "the journal at %s: %s%s"
              .formatted(target, reason, cause == null ? "" : " (" + cause.getMessage() + ")"));
    }
  }

  private synchronized ManagedChannel channel() throws JournalException {
    if (closed) {
      throw new JournalException(Kind.UNAVAILABLE, "the connection to the journal was closed");
    }
    if (channel == null) {
      channel =
          Grpc.newChannelBuilder("dns:///" + target, InsecureChannelCredentials.create())
              .disableRetry()
              .disableServiceConfigLookUp()
              .maxInboundMessageSize(JournalWire.MAX_MESSAGE_BYTES)
              .intercept(credentials)
              .build();
    }
    return channel;
  }

  @Override
  public synchronized void close() {
    closed = true;
    if (channel != null) {
      channel.shutdownNow();
    }
  }
}
