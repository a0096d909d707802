package dev.yonder.gateway.lease;

import dev.yonder.gateway.lease.Reservations.Blocked;
import dev.yonder.gateway.lease.Reservations.Reserved;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.schedule.Terms;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.text.Durations;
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

  /** A waiting client asks again after a pause that is longer the further back it is. */
  private static final Duration SHORTEST_PAUSE = Duration.ofMillis(250);

  private static final Duration PAUSE_FOR_EACH_AHEAD = Duration.ofMillis(10);
  private static final int MOST_COUNTED_AHEAD = 300;
  private static final int MOST_WAITERS = 1000;

  /** The answer to a client that can wait. */
  public sealed interface Outcome {}

  /** A node expects the client. */
  public record Placed(Grant grant) implements Outcome {}

  /**
   * The client is to ask again after the pause, and bear with a gateway that is away for so long.
   */
  public record Queued(String reason, Duration pause, Duration left) implements Outcome {}

  private final Scheduler scheduler;
  private final WaiterStore waiters;
  private final Reservations reservations;
  private final Admissions admissions;
  private final InstantSource clock;
  private final Sleeper sleeper;

  public Placement(
      Scheduler scheduler,
      WaiterStore waiters,
      Reservations reservations,
      Admissions admissions,
      InstantSource clock,
      Sleeper sleeper) {
    this.scheduler = scheduler;
    this.waiters = waiters;
    this.reservations = reservations;
    this.admissions = admissions;
    this.clock = clock;
    this.sleeper = sleeper;
  }

  /** Joins the tenant's live lease of that name, or begins one on a free GPU. */
  public Grant place(Hello hello) throws RefusedException, InterruptedException {
    return switch (attempt(allow(hello), PATIENCE)) {
      case Reserved reserved -> reserved.grant();
      case Blocked blocked -> throw new RefusedException(blocked.code(), blocked.reason());
    };
  }

  /**
   * The same, for a client that asks again and again. It waits in the queue until it has waited for
   * the limit, or for as long as its lease is preempted.
   */
  public Outcome placeInTurn(Hello given, Duration limit, Duration waited)
      throws RefusedException, InterruptedException {
    boolean queues = limit.isPositive() || waited.isPositive();
    refuseIfCancelled(given, waited);
    Hello hello = allow(given);
    return switch (attempt(hello, queues ? Duration.ZERO : PATIENCE)) {
      case Reserved reserved -> {
        waiters.remove(hello);
        yield new Placed(reserved.grant());
      }
      case Blocked blocked -> enqueue(hello, blocked, limit, waited);
    };
  }

  private Hello allow(Hello hello) throws RefusedException {
    reservations.check(hello.options());
    return scheduler.allow(hello);
  }

  private void refuseIfCancelled(Hello hello, Duration waited) throws RefusedException {
    if (waited.isZero()) {
      waiters.prune(clock.instant());
      waiters.removeIfOver(hello, clock.instant());
    }
    String reason = waiters.find(hello.tenant(), hello.name()).map(Waiter::cancelReason).orElse("");
    if (!reason.isEmpty()) {
      throw new RefusedException(
          RefusalCode.CANCELLED, "lease " + PeerText.quote(hello.name()) + " " + reason);
    }
  }

  private Queued enqueue(Hello hello, Blocked blocked, Duration limit, Duration waited)
      throws RefusedException {
    Instant now = clock.instant();
    Duration left = blocked.preempted() ? Leases.RESUME_LIMIT : limit.minus(waited);
    if (!left.isPositive()) {
      if (limit.isZero()) {
        throw new RefusedException(blocked.code(), blocked.reason());
      }
      waiters.expect(hello, now);
      throw new RefusedException(
          RefusalCode.NO_GPU,
          "it has waited for %s, as --wait (YONDER_WAIT) allows, and %s"
              .formatted(Durations.format(limit), blocked.reason()));
    }
    Duration pause =
        SHORTEST_PAUSE.plus(
            PAUSE_FOR_EACH_AHEAD.multipliedBy(
                Math.clamp(blocked.position() - 1L, 0, MOST_COUNTED_AHEAD)));
    Instant expectedUntil = now.plus(pause).plus(Reservations.PLACE_IN_LINE);
    if (!waiters.expect(hello, expectedUntil)) {
      if (waiters.count(hello.tenant(), now) >= MOST_WAITERS) {
        throw new RefusedException(
            RefusalCode.FORBIDDEN,
            "tenant %s has %d requests waiting, which is the limit"
                .formatted(hello.tenant(), MOST_WAITERS));
      }
      waiters.insert(hello, now, expectedUntil);
    }
    String place = blocked.position() == 0 ? "" : "number " + blocked.position() + " in line; ";
    return new Queued(place + blocked.reason(), pause.compareTo(left) < 0 ? pause : left, left);
  }

  /** A reservation that its node has agreed to, or what still stood in the way after so long. */
  private Reservations.Outcome attempt(Hello hello, Duration patience)
      throws RefusedException, InterruptedException {
    Instant start = clock.instant();
    Instant deadline = start.plus(TIMEOUT);
    Map<String, String> failureByNode = new LinkedHashMap<>();
    while (true) {
      switch (reservations.reserve(hello, failureByNode.keySet())) {
        case Reserved reserved -> {
          try {
            admit(reserved, deadline);
            return reserved;
          } catch (NodeUnreachableException e) {
            String reason = String.valueOf(e.getMessage());
            log.warn("{}", reason);
            failureByNode.put(reserved.grant().client().nodeId(), reason);
          }
          if (!clock.instant().isBefore(deadline)) {
            return unreachable(failureByNode);
          }
        }
        case Blocked blocked -> {
          if (blocked.code() == RefusalCode.CANCELLED
              || blocked.code() == RefusalCode.BAD_REQUEST) {
            throw new RefusedException(blocked.code(), blocked.reason());
          }
          if (!clock.instant().isBefore(start.plus(patience))) {
            return failureByNode.isEmpty() ? blocked : unreachable(failureByNode);
          }
          sleeper.sleep(RETRY_INTERVAL);
        }
      }
    }
  }

  /** The GPU that {@link #place} would give, without taking it. Empty if no node is ready. */
  public Optional<Gpu> preview(String tenant, String name, Terms terms) {
    return reservations.preview(tenant, name, terms).map(OfferedGpu::gpu);
  }

  private void admit(Reserved reserved, Instant deadline)
      throws NodeUnreachableException, RefusedException {
    Grant grant = reserved.grant();
    Node node = grant.place().node();
    Duration left = Duration.between(clock.instant(), deadline);
    admissions.admit(grant, left.compareTo(ADMIT_TIMEOUT) < 0 ? left : ADMIT_TIMEOUT);
    if (reserved.newLease()) {
      Lease lease = grant.lease();
      log.info("lease {} {} began on node {}", lease.id(), PeerText.quote(lease.name()), node.id());
    }
  }

  private static Blocked unreachable(Map<String, String> failureByNode) {
    return new Blocked(RefusalCode.UNAVAILABLE, String.join("; ", failureByNode.values()));
  }
}
