package dev.yonder.gateway.call;

import dev.yonder.gateway.lease.ClientOptions;
import dev.yonder.gateway.lease.ClientProcess;
import dev.yonder.gateway.lease.Grant;
import dev.yonder.gateway.lease.Placement;
import dev.yonder.gateway.lease.Presence;
import dev.yonder.gateway.lease.Recovery;
import dev.yonder.gateway.lease.Samples;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.tenant.Audit;
import dev.yonder.gateway.tenant.Authenticator;
import dev.yonder.gateway.tenant.Credential;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.ProtocolVersion;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.service.Secrets;

/** Answers the requests of docs/handshake.md that carry a token. Thread-safe. */
public final class CallRequests {
  private static final int LEASE_NAME_CHARACTERS = 255;
  private static final String UNNAMED = "unnamed-";

  /** Who is asking, and in which version of the protocol. */
  private record Caller(Credential token, int protocol) {
    String tenant() {
      return token.tenant();
    }
  }

  private final Authenticator authenticator;
  private final Audit audit;
  private final Placement placement;
  private final Recovery recovery;
  private final Samples samples;
  private final int grpcPort;
  private final int httpPort;

  public CallRequests(
      Authenticator authenticator,
      Audit audit,
      Placement placement,
      Recovery recovery,
      Samples samples,
      int grpcPort,
      int httpPort) {
    this.authenticator = authenticator;
    this.audit = audit;
    this.placement = placement;
    this.recovery = recovery;
    this.samples = samples;
    this.grpcPort = grpcPort;
    this.httpPort = httpPort;
  }

  Message answer(Message request) throws RefusedException, InterruptedException {
    return switch (RequestType.of(request)) {
      case HELLO -> hello(identify(request), request);
      case RECOVER -> recover(identify(request), request);
      case INSPECT -> inspect(identify(request), request);
      case SAMPLE -> SampleKeys.of(samples.take(identify(request).tenant(), leaseName(request)));
      case DISCOVER -> discover(identify(request));
      case ATTACH, PRESENCE ->
          throw new IllegalArgumentException(request.type() + " keeps its connection");
    };
  }

  Presence attend(Message request) throws RefusedException {
    return recovery.attend(
        identify(request).tenant(), request.text("client"), request.number("epoch"));
  }

  private Caller identify(Message request) throws RefusedException {
    int protocol =
        ProtocolVersion.agree(request.number("protocol.min"), request.number("protocol.max"));
    return new Caller(authenticator.admit(request.find("token").orElse("")), protocol);
  }

  private Message hello(Caller caller, Message request)
      throws RefusedException, InterruptedException {
    ClientOptions options = RunOptions.check(request);
    String given = leaseName(request);
    String name = given.isEmpty() ? UNNAMED + Secrets.random(8) : given;
    ClientProcess process =
        new ClientProcess(request.number("pid"), request.text("host"), request.text("program"));
    Grant grant = placement.place(caller.tenant(), name, process, options);
    audit.note(
        caller.token(),
        "lease.run",
        "%s %s: %s, pid %d on %s"
            .formatted(
                grant.lease().id(),
                PeerText.quote(name),
                process.program(),
                process.pid(),
                process.host()),
        Audit.DONE);
    return placed(caller, grant);
  }

  private Message recover(Caller caller, Message request) throws RefusedException {
    return switch (recovery.recover(
        caller.tenant(), request.text("client"), request.number("epoch"))) {
      case Recovery.Placed placed -> placed(caller, placed.grant());
      case Recovery.Waiting waiting -> Message.of("waiting").with("reason", waiting.reason());
    };
  }

  private static Message placed(Caller caller, Grant grant) {
    Node node = grant.place().node();
    Message placed =
        Message.of("placed")
            .with("protocol", caller.protocol())
            .with("lease", grant.lease().id())
            .with("client", grant.client().id())
            .with("epoch", grant.client().epoch())
            .with("part", grant.client().part())
            .with("node", node.id())
            .with("node.host", node.host())
            .with("node.port", node.dataPort())
            .with("ticket", grant.ticket())
            .with("journal", grant.client().journaled() ? 1 : 0);
    return DeviceKeys.add(
        placed, grant.place().gpu(), caller.tenant(), deviceName(grant.lease().name()));
  }

  private Message inspect(Caller caller, Message request) throws RefusedException {
    String name = leaseName(request);
    Message inspected = Message.of("inspected");
    return placement
        .preview(caller.tenant(), name)
        .map(
            gpu ->
                DeviceKeys.add(
                    inspected.with("devices", 1), gpu, caller.tenant(), deviceName(name)))
        .orElseGet(() -> inspected.with("devices", 0));
  }

  private Message discover(Caller caller) {
    return Message.of("discovered")
        .with("protocol", caller.protocol())
        .with("grpc.port", grpcPort)
        .with("http.port", httpPort);
  }

  /** A lease that was given no name has the device that an inspect with no name foretells. */
  private static String deviceName(String leaseName) {
    return leaseName.matches(UNNAMED + "[0-9a-f]{16}") ? "" : leaseName;
  }

  private static String leaseName(Message request) throws RefusedException {
    String name = request.find("lease").orElse("");
    if (!name.equals(PeerText.oneLine(name, LEASE_NAME_CHARACTERS))) {
      throw new RefusedException(
          RefusalCode.BAD_REQUEST,
          "YONDER_LEASE must be one line of at most %d characters, not %s"
              .formatted(LEASE_NAME_CHARACTERS, PeerText.quote(name)));
    }
    return name;
  }
}
