package dev.yonder.gateway.lease;

import dev.yonder.protocol.service.Secrets;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;

/** One connection by which a client that has no worker shows that it is alive. For one thread. */
public final class Presence {
  /** How long it may be silent. */
  public static final Duration SILENCE_LIMIT = Leases.RESUME_LIMIT;

  /** A client that writes more often than it should costs the database no more. */
  private static final Duration RENEWAL_INTERVAL = Duration.ofSeconds(10);

  private final String id = Secrets.random(8);
  private final String clientId;
  private final ClientStore clients;
  private final InstantSource clock;
  private Instant renewedAt;

  Presence(String clientId, ClientStore clients, InstantSource clock) {
    this.clientId = clientId;
    this.clients = clients;
    this.clock = clock;
    this.renewedAt = clock.instant();
  }

  /** False if the client has ended. */
  boolean open() {
    return clients.openPresence(clientId, id, renewedAt.plus(SILENCE_LIMIT));
  }

  /** The client has written. False if it has since ended, been placed or opened another. */
  public boolean renew() {
    Instant now = clock.instant();
    if (now.isBefore(renewedAt.plus(RENEWAL_INTERVAL))) {
      return true;
    }
    renewedAt = now;
    return clients.renewPresence(clientId, id, now.plus(SILENCE_LIMIT));
  }

  /** Its process has certainly exited, though no worker may have heard it say goodbye. */
  public void exited() {
    clients.giveUp(clientId, clock.instant());
  }

  /** The client has closed it, as a program does by exiting. */
  public void closed() {
    clients.closePresence(clientId, id, clock.instant().plus(Leases.RECONNECT_LIMIT));
  }
}
