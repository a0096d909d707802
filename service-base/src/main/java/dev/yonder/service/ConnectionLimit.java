package dev.yonder.service;

import io.grpc.Attributes;
import io.grpc.Grpc;
import io.grpc.ServerTransportFilter;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Closes a gRPC connection at once if its address has too many. It is by address, so that one peer
 * cannot lock the nodes out. Thread-safe.
 */
final class ConnectionLimit extends ServerTransportFilter {
  private static final Attributes.Key<String> COUNTED = Attributes.Key.create("yonder.counted");

  private final int limit;
  private final Map<String, Integer> counts = new HashMap<>();

  ConnectionLimit(int limit) {
    this.limit = limit;
  }

  /** gRPC sends the message of what this throws as the reason of its GOAWAY. */
  @Override
  public synchronized Attributes transportReady(Attributes transport) {
    String address =
        transport.get(Grpc.TRANSPORT_ATTR_REMOTE_ADDR) instanceof InetSocketAddress peer
            ? peer.getHostString()
            : "";
    if (counts.getOrDefault(address, 0) == limit) {
      throw new IllegalStateException(
          "this address has " + limit + " connections, which is the limit");
    }
    counts.merge(address, 1, Integer::sum);
    return transport.toBuilder().set(COUNTED, address).build();
  }

  /** A connection that never got ready has no attributes. */
  @Override
  public synchronized void transportTerminated(@Nullable Attributes transport) {
    String address = transport == null ? null : transport.get(COUNTED);
    if (address != null) {
      counts.computeIfPresent(address, (_, count) -> count == 1 ? null : count - 1);
    }
  }
}
