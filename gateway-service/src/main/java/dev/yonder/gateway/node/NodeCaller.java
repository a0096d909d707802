package dev.yonder.gateway.node;

import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.FollowRequest;
import dev.yonder.protocol.v1.GpuSample;
import dev.yonder.protocol.v1.SampleRequest;
import java.time.Duration;
import java.util.Optional;

/**
 * The gateway's calls to nodes, which node.proto describes. Those that return a text return why the
 * node did not do it, if it did not. Thread-safe.
 */
public interface NodeCaller {
  void ping(Node node, Duration timeout) throws NodeUnreachableException;

  /** Tells the node to expect a client, and returns the client's admission number. */
  long admit(Node node, AdmitRequest request, Duration timeout) throws NodeUnreachableException;

  /** Kills the client's workers of this epoch and earlier ones. */
  Optional<String> evict(Node node, ClientEpoch client, boolean spareUnprotected, Duration timeout)
      throws NodeUnreachableException;

  /** Has the client's worker take a checkpoint. */
  Optional<String> checkpoint(Node node, ClientEpoch client, Duration timeout)
      throws NodeUnreachableException;

  /** Has the client's worker put everything in the journal and exit. */
  Optional<String> leave(Node node, ClientEpoch client, boolean skipCheckpoint, Duration timeout)
      throws NodeUnreachableException;

  /** The same, but the client comes back only at its next call. */
  Optional<String> suspend(Node node, ClientEpoch client, boolean onlyIfIdle, Duration timeout)
      throws NodeUnreachableException;

  /** Lets the holder of the ticket fetch the state of the client's worker. */
  Optional<String> offerHandover(Node node, ClientEpoch client, String ticketHash, Duration timeout)
      throws NodeUnreachableException;

  /** Starts a standby, and returns its admission number. */
  long follow(Node node, FollowRequest request, Duration timeout) throws NodeUnreachableException;

  /** Kills a standby, unless it has been promoted. */
  void dismiss(Node node, String standby, Duration timeout) throws NodeUnreachableException;

  GpuSample sample(Node node, SampleRequest request, Duration timeout)
      throws NodeUnreachableException;
}
