package dev.yonder.sdk;

import dev.yonder.protocol.v1.AdministrationGrpc;
import dev.yonder.protocol.v1.AwaitLeaseEndRequest;
import dev.yonder.protocol.v1.CancelledLease;
import dev.yonder.protocol.v1.ClusterGrpc;
import dev.yonder.protocol.v1.ClusterGrpc.ClusterBlockingStub;
import dev.yonder.protocol.v1.DrainNodeRequest;
import dev.yonder.protocol.v1.DrainNodeResponse;
import dev.yonder.protocol.v1.Lease;
import dev.yonder.protocol.v1.LeaseRequest;
import dev.yonder.protocol.v1.ListLeasesRequest;
import dev.yonder.protocol.v1.ListNodesRequest;
import dev.yonder.protocol.v1.Node;
import dev.yonder.protocol.v1.TokenInfo;
import dev.yonder.protocol.v1.WaitingLease;
import dev.yonder.protocol.v1.WhoAmIRequest;
import dev.yonder.sdk.YonderException.Kind;
import io.grpc.Channel;
import io.grpc.ClientInterceptors;
import io.grpc.Grpc;
import io.grpc.InsecureChannelCredentials;
import io.grpc.ManagedChannel;
import io.grpc.Metadata;
import io.grpc.Status;
import io.grpc.StatusRuntimeException;
import io.grpc.stub.AbstractStub;
import io.grpc.stub.MetadataUtils;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;

/**
 * One user's connection to a cluster. Safe for use by several threads.
 *
 * <p>Every request has a deadline, and fails with a {@link YonderException}.
 *
 * {@snippet :
 * try (YonderClient client = YonderClient.connect(ServerAddress.parse("gpus.example.org"), token)) {
 *   client.nodes().forEach(node -> System.out.println(node.getId()));
 * }
 * }
 */
public final class YonderClient implements AutoCloseable {
  public static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(10);

  private static final Metadata.Key<String> AUTHORIZATION =
      Metadata.Key.of("authorization", Metadata.ASCII_STRING_MARSHALLER);

  private final Endpoints endpoints;
  private final Duration timeout;
  private final ManagedChannel channel;
  private final Channel authorised;

  private YonderClient(Endpoints endpoints, String token, Duration timeout) {
    this.endpoints = endpoints;
    this.timeout = timeout;
    ServerAddress grpc = endpoints.grpc();
    channel =
        Grpc.newChannelBuilderForAddress(
                grpc.host(), grpc.port(), InsecureChannelCredentials.create())
            .build();
    Metadata headers = new Metadata();
    headers.put(AUTHORIZATION, "Bearer " + token);
    authorised =
        ClientInterceptors.intercept(channel, MetadataUtils.newAttachHeadersInterceptor(headers));
  }

  public static YonderClient connect(ServerAddress server, String token) {
    return connect(server, token, DEFAULT_TIMEOUT);
  }

  /**
   * Has the gateway check the token and the protocol version, and learns its gRPC port.
   *
   * @param timeout for this, and for each later request that is not given its own
   */
  public static YonderClient connect(ServerAddress server, String token, Duration timeout) {
    return new YonderClient(CallPort.discover(server, token, timeout), token, timeout);
  }

  /** Connects to the first of one cluster's gateways that answers. A refusal is an answer. */
  public static YonderClient connect(List<ServerAddress> servers, String token, Duration timeout) {
    List<String> failures = new ArrayList<>();
    for (ServerAddress server : servers) {
      try {
        return connect(server, token, timeout);
      } catch (YonderException e) {
        if (servers.size() == 1 || (e.kind() != Kind.UNAVAILABLE && e.kind() != Kind.TIMED_OUT)) {
          throw e;
        }
        failures.add(e.getMessage());
      }
    }
    throw new YonderException(
        Kind.UNAVAILABLE, "no server answered: " + String.join("; ", failures), null);
  }

  public Endpoints endpoints() {
    return endpoints;
  }

  /** The token that this connection presents. */
  public TokenInfo whoAmI() {
    return call(
        "look up the token", timeout, stub -> stub.whoAmI(WhoAmIRequest.getDefaultInstance()));
  }

  /** What only an admin's token may do. It lasts as long as this connection. */
  public Administration administration() {
    return new Administration(this, AdministrationGrpc.newBlockingStub(authorised), timeout);
  }

  public List<Node> nodes() {
    ListNodesRequest request = ListNodesRequest.getDefaultInstance();
    return call("list the nodes", timeout, stub -> stub.listNodes(request)).getNodesList();
  }

  /** The tenant's live leases. */
  public List<Lease> leases() {
    return leases(false);
  }

  /** Only an admin may ask for every tenant's. */
  public List<Lease> leases(boolean allTenants) {
    ListLeasesRequest request = ListLeasesRequest.newBuilder().setAllTenants(allTenants).build();
    return call("list the leases", timeout, stub -> stub.listLeases(request)).getLeasesList();
  }

  /**
   * Returns when the tenant has no live lease of this name, which may be at once.
   *
   * @throws YonderException of kind {@link Kind#TIMED_OUT} if it is still live after {@code limit}
   */
  public void awaitLeaseEnd(String name, Duration limit) {
    AwaitLeaseEndRequest request = AwaitLeaseEndRequest.newBuilder().setName(name).build();
    call("see the lease end", limit, stub -> stub.awaitLeaseEnd(request));
  }

  /** The requests that wait for a GPU, in their order. Only an admin may ask for every tenant's. */
  public List<WaitingLease> queue(boolean allTenants) {
    ListLeasesRequest request = ListLeasesRequest.newBuilder().setAllTenants(allTenants).build();
    return call("list the queue", timeout, stub -> stub.listQueue(request)).getWaitingList();
  }

  /** Ends a lease or a waiting request, given by id or name. Returns once its GPU is free. */
  public CancelledLease cancel(String lease, Duration limit) {
    LeaseRequest request = LeaseRequest.newBuilder().setLease(lease).build();
    return call("cancel the lease", limit, stub -> stub.cancelLease(request));
  }

  /** Moves a lease, given by id or name, to another GPU. Returns it once its programs run there. */
  public Lease migrate(String lease, Duration limit) {
    LeaseRequest request = LeaseRequest.newBuilder().setLease(lease).build();
    return call("migrate the lease", limit, stub -> stub.migrateLease(request));
  }

  /** Returns the lease once each of its programs has a new checkpoint in the journal. */
  public Lease checkpoint(String lease, Duration limit) {
    LeaseRequest request = LeaseRequest.newBuilder().setLease(lease).build();
    return call("take a checkpoint", limit, stub -> stub.checkpointLease(request));
  }

  /**
   * Frees a lease's GPU until one of its programs makes a call. Returns the lease once its workers
   * have gone, by when a busy program may have resumed it.
   */
  public Lease suspend(String lease, Duration limit) {
    LeaseRequest request = LeaseRequest.newBuilder().setLease(lease).build();
    return call("suspend the lease", limit, stub -> stub.suspendLease(request));
  }

  /** Keeps new leases off a node, and returns once those that it had are moved or suspended. */
  public DrainNodeResponse drain(String node, Duration limit) {
    DrainNodeRequest request = DrainNodeRequest.newBuilder().setNode(node).build();
    return call("drain the node", limit, stub -> stub.drainNode(request));
  }

  /** Lets a drained node take leases again. */
  public void undoDrain(String node) {
    DrainNodeRequest request = DrainNodeRequest.newBuilder().setNode(node).setUndo(true).build();
    call("undo the drain", timeout, stub -> stub.drainNode(request));
  }

  /** Fails the requests in progress. */
  @Override
  public void close() {
    channel.shutdownNow();
  }

  private <T> T call(String purpose, Duration limit, Function<ClusterBlockingStub, T> request) {
    return call(purpose, limit, ClusterGrpc.newBlockingStub(authorised), request);
  }

  <S extends AbstractStub<S>, T> T call(
      String purpose, Duration limit, S stub, Function<S, T> request) {
    try {
      return request.apply(stub.withDeadlineAfter(limit));
    } catch (StatusRuntimeException e) {
      Status status = e.getStatus();
      Kind kind = kindOf(status.getCode());
      String reason =
          kind == Kind.TIMED_OUT
              ? "no answer within " + limit.toMillis() + " ms"
              : Objects.requireNonNullElse(status.getDescription(), status.getCode().name());
      throw new YonderException(
          kind, "could not %s at %s: %s".formatted(purpose, endpoints.grpc(), reason), e);
    }
  }

  private static Kind kindOf(Status.Code code) {
    return switch (code) {
      case UNAVAILABLE, RESOURCE_EXHAUSTED -> Kind.UNAVAILABLE;
      case UNAUTHENTICATED -> Kind.UNAUTHENTICATED;
      case UNIMPLEMENTED -> Kind.INCOMPATIBLE;
      case DEADLINE_EXCEEDED -> Kind.TIMED_OUT;
      default -> Kind.REFUSED;
    };
  }
}
