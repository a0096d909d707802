package dev.yonder.gateway.node;

import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.ClientEpoch;
import java.time.Duration;
import java.util.Optional;

/** The gateway's calls to nodes. Thread-safe. */
public interface NodeCaller {
  void ping(Node node) throws NodeUnreachableException;

  /** Tells the node to expect a client, and returns the client's admission number. */
  long admit(Node node, AdmitRequest request, Duration timeout) throws NodeUnreachableException;

  /** Kills the client's workers of this epoch and earlier ones. */
  void evict(Node node, ClientEpoch client, Duration timeout) throws NodeUnreachableException;

  /** Has the client's worker take a checkpoint. Returns why it did not, if it did not. */
  Optional<String> checkpoint(Node node, ClientEpoch client, Duration timeout)
      throws NodeUnreachableException;

  /** Has the client's worker put everything in the journal and exit. Returns why it did not. */
  Optional<String> leave(Node node, ClientEpoch client, Duration timeout)
      throws NodeUnreachableException;
}
