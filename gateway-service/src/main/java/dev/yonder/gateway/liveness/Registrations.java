package dev.yonder.gateway.liveness;

import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeState;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.text.Labels;
import dev.yonder.protocol.v1.Gpu;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.RegisterRequest;
import io.grpc.Status;
import io.grpc.StatusException;
import java.util.HashSet;
import java.util.Set;
import java.util.regex.Pattern;

/** Checks what a node registers, so that all of it is safe in logs, addresses and handshakes. */
final class Registrations {
  private static final Pattern NAME = Pattern.compile("[\\w.:-]{1,255}");
  private static final Pattern TEXT = Pattern.compile("\\p{Print}{1,255}");

  private Registrations() {}

  /** The node that the request describes. Throws INVALID_ARGUMENT for a request that is unfit. */
  static Node check(RegisterRequest request) throws StatusException {
    NodeIdentity identity = request.getReport().getNode();
    require(request.getGpusCount() > 0, "a node must offer a GPU");
    Set<String> uuids = new HashSet<>();
    for (Gpu gpu : request.getGpusList()) {
      require(uuids.add(name("a GPU's UUID", gpu.getUuid())), gpu.getUuid() + " is offered twice");
      require(
          TEXT.matcher(gpu.getName()).matches() && TEXT.matcher(gpu.getDriverVersion()).matches(),
          gpu.getUuid() + " needs a name and a driver version in printable ASCII");
    }
    return new Node(
        name("the id", identity.getId()),
        name("the incarnation", identity.getIncarnation()),
        NodeState.READY,
        request.getPid(),
        name("the host", request.getHost()),
        port(request.getDataPort()),
        port(request.getGrpcPort()),
        false,
        labels(request.getLabels()));
  }

  private static Labels labels(String text) throws StatusException {
    try {
      return Labels.parse("labels", text);
    } catch (IllegalArgumentException e) {
      throw Status.INVALID_ARGUMENT.withDescription(e.getMessage()).asException();
    }
  }

  private static String name(String what, String value) throws StatusException {
    require(
        NAME.matcher(value).matches(),
        what
            + " must be 1 to 255 letters, digits, '.', '_', ':' or '-', not "
            + PeerText.quote(value));
    return value;
  }

  private static int port(int port) throws StatusException {
    require(port > 0 && port <= 65535, port + " is not a port");
    return port;
  }

  private static void require(boolean condition, String complaint) throws StatusException {
    if (!condition) {
      throw Status.INVALID_ARGUMENT.withDescription(complaint).asException();
    }
  }
}
