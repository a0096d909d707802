package dev.yonder.node.gateway;

import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeOrders;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.RegisterRequest;
import dev.yonder.protocol.v1.RetireResponse;
import io.grpc.StatusRuntimeException;

/**
 * The gateway's registry of nodes. Calls end in bounded time, or throw {@link
 * StatusRuntimeException}.
 */
public interface Registry {
  NodeOrders register(RegisterRequest request);

  NodeOrders heartbeat(NodeReport report);

  RetireResponse retire(NodeIdentity node);

  void deregister(NodeIdentity node);
}
