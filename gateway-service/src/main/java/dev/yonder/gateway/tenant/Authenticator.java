package dev.yonder.gateway.tenant;

import static java.util.Objects.requireNonNull;

import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.Map;

/**
 * Decides, for all of the users' ports, whether a token may make a request now. It refuses with
 * {@code UNAUTHENTICATED}, or with {@code UNAVAILABLE} if the token is over its rate. Thread-safe.
 */
public final class Authenticator {
  private static final int BURST_SECONDS = 5;

  private final Tokens tokens;
  private final InstantSource clock;
  private final int requestsPerSecond;

  /** When each token would have its whole burst again. Only real tokens get an entry. */
  private final Map<String, Instant> restedAt = new HashMap<>();

  public Authenticator(Tokens tokens, InstantSource clock, int requestsPerSecond) {
    this.tokens = tokens;
    this.clock = clock;
    this.requestsPerSecond = requestsPerSecond;
  }

  public Credential admit(String secret) throws RefusedException {
    Credential token = admitEvenIfExpired(secret);
    requireUnexpired(token);
    return token;
  }

  /** For the requests by which a running program carries on. */
  public Credential admitEvenIfExpired(String secret) throws RefusedException {
    if (secret.isEmpty()) {
      throw refusal("no token was given; set YONDER_TOKEN");
    }
    Credential token =
        tokens
            .identify(secret)
            .orElseThrow(
                () -> refusal("the server does not accept this token; check YONDER_TOKEN"));
    if (token.revoked()) {
      throw refusal("this token, " + token.id() + ", has been revoked");
    }
    if (!isWithinRate(token.id())) {
      throw new RefusedException(
          RefusalCode.UNAVAILABLE,
          "this token is over its limit of "
              + requestsPerSecond
              + " requests a second; try again shortly");
    }
    return token;
  }

  public void requireUnexpired(Credential token) throws RefusedException {
    if (token.hasExpired(clock.instant())) {
      throw refusal(
          "this token, %s, expired at %s"
              .formatted(
                  token.id(), requireNonNull(token.expiresAt()).truncatedTo(ChronoUnit.SECONDS)));
    }
  }

  private synchronized boolean isWithinRate(String id) {
    Instant now = clock.instant();
    Instant spent = now.plusSeconds(BURST_SECONDS);
    Instant rested = restedAt.getOrDefault(id, now);
    // One that is further off than a burst can take it shows that the clock was set back.
    Instant from = rested.isBefore(now) || rested.isAfter(spent) ? now : rested;
    Instant next = from.plus(Duration.ofSeconds(1).dividedBy(requestsPerSecond));
    if (next.isAfter(spent)) {
      return false;
    }
    restedAt.put(id, next);
    return true;
  }

  private static RefusedException refusal(String reason) {
    return new RefusedException(RefusalCode.UNAUTHENTICATED, reason);
  }
}
