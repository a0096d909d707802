package dev.yonder.gateway.call;

import dev.yonder.gateway.lease.Cancellations;
import dev.yonder.gateway.lease.ClientOptions;
import dev.yonder.gateway.lease.ClientProcess;
import dev.yonder.gateway.lease.Grant;
import dev.yonder.gateway.lease.Hello;
import dev.yonder.gateway.lease.Lease;
import dev.yonder.gateway.lease.Placement;
import dev.yonder.gateway.lease.Presence;
import dev.yonder.gateway.lease.Recovery;
import dev.yonder.gateway.lease.Samples;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.gateway.tenant.Audit;
import dev.yonder.gateway.tenant.Authenticator;
import dev.yonder.gateway.tenant.Credential;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.ProtocolVersion;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.service.Secrets;
import java.time.Duration;
import java.util.Optional;

/** Answers the requests of docs/handshake.md that carry a token. Thread-safe. */
public final class CallRequests {
  private static final int LEASE_NAME_CHARACTERS = 255;
  private static final String UNNAMED = "unnamed-";
  private static final String WAITED = "waited.ms";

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
  private final Cancellations cancellations;
  private final Samples samples;
  private final int grpcPort;
  private final int httpPort;

  public CallRequests(
      Authenticator authenticator,
      Audit audit,
      Placement placement,
      Recovery recovery,
      Cancellations cancellations,
      Samples samples,
      int grpcPort,
      int httpPort) {
    this.authenticator = authenticator;
    this.audit = audit;
    this.placement = placement;
    this.recovery = recovery;
    this.cancellations = cancellations;
    this.samples = samples;
    this.grpcPort = grpcPort;
    this.httpPort = httpPort;
  }

  Message answer(Message request) throws RefusedException, InterruptedException {
    return switch (RequestType.of(request)) {
      case HELLO -> hello(identify(request), request);
      case RECOVER -> recover(identifyRunning(request), request);
      case EXPLAIN -> explain(request);
      case INSPECT -> inspect(identify(request), request);
      case SAMPLE ->
          SampleKeys.of(
              samples.take(identify(request).tenant(), leaseName(request), likelyTerms(request)));
      case DISCOVER -> discover(identify(request));
      case ATTACH, PRESENCE ->
          throw new IllegalArgumentException(request.type() + " keeps its connection");
    };
  }

  Presence attend(Message request) throws RefusedException {
    return recovery.attend(
        identifyRunning(request).tenant(), request.text("client"), request.number("epoch"));
  }

  private Caller identify(Message request) throws RefusedException {
    int protocol = protocol(request);
    return new Caller(authenticator.admit(request.find("token").orElse("")), protocol);
  }

  /** Refuses a client whose lease was cancelled, with the reason. */
  private Caller identifyRunning(Message request) throws RefusedException {
    int protocol = protocol(request);
    Credential token = authenticator.admitEvenIfExpired(request.find("token").orElse(""));
    Optional<Lease> lease = cancellations.leaseOf(token.tenant(), request.text("client"));
    // A program must not lose its work because the token that began it has run out meanwhile.
    if (!cancellations.cameWith(request.text("client"), token)) {
      authenticator.requireUnexpired(token);
    }
    String reason = lease.map(Lease::whyCancelled).orElse("");
    if (!reason.isEmpty()) {
      throw new RefusedException(RefusalCode.CANCELLED, reason);
    }
    return new Caller(token, protocol);
  }

  private static int protocol(Message request) throws RefusedException {
    return ProtocolVersion.agree(request.number("protocol.min"), request.number("protocol.max"));
  }

  /** For a client that has lost its worker and cannot recover. */
  private Message explain(Message request) throws RefusedException {
    String reason = "";
    try {
      identifyRunning(request);
    } catch (RefusedException e) {
      if (e.code() != RefusalCode.CANCELLED) {
        throw e;
      }
      reason = e.reason();
    }
    return Message.of("explained").with("reason", reason);
  }

  private Message hello(Caller caller, Message request)
      throws RefusedException, InterruptedException {
    ClientOptions options = RunOptions.check(request);
    Duration patience = RunOptions.patience(request);
    String given = leaseName(request);
    Hello hello =
        new Hello(
            caller.token(),
            given.isEmpty() ? UNNAMED + Secrets.random(8) : given,
            new ClientProcess(request.number("pid"), request.text("host"), request.text("program")),
            options);
    if (request.find(WAITED).isEmpty() || given.isEmpty()) {
      if (patience.isPositive()) {
        throw new RefusedException(
            RefusalCode.UNSUPPORTED,
            "--wait (YONDER_WAIT) needs newer client libraries, which name their lease and can ask again");
      }
      return started(caller, placement.place(hello));
    }
    return switch (placement.placeInTurn(
        hello, patience, Duration.ofMillis(Math.max(0, request.number(WAITED))))) {
      case Placement.Placed placed -> started(caller, placed.grant());
      case Placement.Queued queued ->
          Message.of("waiting")
              .with("reason", queued.reason())
              .with("retry.ms", queued.pause().toMillis())
              .with("left.ms", queued.left().toMillis());
    };
  }

  private Message started(Caller caller, Grant grant) {
    ClientProcess process = grant.client().process();
    audit.note(
        caller.token(),
        "lease.run",
        "%s %s: %s, pid %d on %s"
            .formatted(
                grant.lease().id(),
                PeerText.quote(grant.lease().name()),
                process.program(),
                process.pid(),
                process.host()),
        Audit.DONE);
    return placed(caller, grant);
  }

  /** NVML has no way to say what is wrong with an option, so that is left to the hello. */
  private static Terms likelyTerms(Message request) {
    try {
      return RunOptions.terms(request);
    } catch (RefusedException _) {
      return Terms.USUAL;
    }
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
        .preview(caller.tenant(), name, likelyTerms(request))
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
