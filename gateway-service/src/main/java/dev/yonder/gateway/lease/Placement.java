package dev.yonder.gateway.lease;

import dev.yonder.gateway.lease.Reservations.Blocked;
import dev.yonder.gateway.lease.Reservations.Reserved;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.v1.Gpu;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Gives a client a place in a lease, on a node that has agreed to expect it. Thread-safe. */
public final class Placement {
  /** A program that has just exited holds its GPU until its worker has gone and been reported. */
  static final Duration PATIENCE = Duration.ofSeconds(2);

  /** A client gives up after 5 s, and should hear the reason before that. */
  private static final Duration TIMEOUT = Duration.ofSeconds(4);

  private static final Duration ADMIT_TIMEOUT = Duration.ofSeconds(3);
  private static final Duration RETRY_INTERVAL = Duration.ofMillis(40);
  private static final Logger log = LoggerFactory.getLogger(Placement.class);

  private final Reservations reservations;
  private final Admissions admissions;
  private final InstantSource clock;
  private final Sleeper sleeper;

  public Placement(
      Reservations reservations, Admissions admissions, InstantSource clock, Sleeper sleeper) {
    this.reservations = reservations;
    this.admissions = admissions;
    this.clock = clock;
    this.sleeper = sleeper;
  }

  /** Joins the tenant's live lease of that name, or begins one on a free GPU. */
  public Grant place(String tenant, String name, ClientProcess process, ClientOptions options)
      throws RefusedException, InterruptedException {
    reservations.check(options);
    Instant start = clock.instant();
    Instant deadline = start.plus(TIMEOUT);
    Map<String, String> failureByNode = new LinkedHashMap<>();
    while (true) {
      switch (reservations.reserve(tenant, name, process, options, failureByNode.keySet())) {
        case Reserved reserved -> {
          try {
            return admit(reserved, deadline);
          } catch (NodeUnreachableException e) {
            String reason = String.valueOf(e.getMessage());
            log.warn("{}", reason);

            failureByNode.put(reserved.grant().client().nodeId(), reason);
          }
          if (!clock.instant().isBefore(deadline)) {
            throw unreachable(failureByNode);
          }
        }
        case Blocked blocked -> {
          if (!clock.instant().isBefore(start.plus(PATIENCE))) {
            throw failureByNode.isEmpty()
                ? new RefusedException(blocked.code(), blocked.reason())
                : unreachable(failureByNode);
          }
          sleeper.sleep(RETRY_INTERVAL);
        }
      }
    }
  }

  /** The GPU that {@link #place} would give, without taking it. Empty if no node is ready. */
  public Optional<Gpu> preview(String tenant, String name) {
    return reservations.preview(tenant, name).map(OfferedGpu::gpu);
  }

  private Grant admit(Reserved reserved, Instant deadline)
      throws NodeUnreachableException, RefusedException {
    Grant grant = reserved.grant();
    Node node = grant.place().node();
    Duration left = Duration.between(clock.instant(), deadline);
    admissions.admit(grant, left.compareTo(ADMIT_TIMEOUT) < 0 ? left : ADMIT_TIMEOUT);
    if (reserved.newLease()) {
      Lease lease = grant.lease();
      log.info("lease {} {} began on node {}", lease.id(), PeerText.quote(lease.name()), node.id());
    }
    return grant;
  }

  private static RefusedException unreachable(Map<String, String> failureByNode) {
    return new RefusedException(RefusalCode.UNAVAILABLE, String.join("; ", failureByNode.values()));
  }
}
