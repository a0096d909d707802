package dev.yonder.gateway.node;

import dev.yonder.protocol.v1.AdmitRequest;
import java.time.Duration;

/** The gateway's calls to nodes. Thread-safe. */
public interface NodeCaller {
  void ping(Node node) throws NodeUnreachableException;

  /** Tells the node to expect a client, and returns the client's admission number. */
  long admit(Node node, AdmitRequest request, Duration timeout) throws NodeUnreachableException;
}
