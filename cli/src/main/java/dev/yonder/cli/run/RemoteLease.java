package dev.yonder.cli.run;

import dev.yonder.cli.common.Messages;
import dev.yonder.sdk.ServerAddress;
import dev.yonder.sdk.YonderClient;
import dev.yonder.sdk.YonderException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;

/** Follows a program's lease on a cluster that goes on after the program. */
final class RemoteLease {
  private static final Duration CONNECT_TIMEOUT = Duration.ofSeconds(3);
  private static final Duration RELEASE_LIMIT = Duration.ofSeconds(15);
  private static final Duration SHARED_RELEASE_LIMIT = Duration.ofSeconds(2);

  private final String name;
  private final boolean mayBeShared;
  private final CompletableFuture<Optional<YonderClient>> connection;

  /** Connects in the background, so that the program need not wait. */
  RemoteLease(List<ServerAddress> servers, String token, String name, boolean mayBeShared) {
    this.name = name;
    this.mayBeShared = mayBeShared;
    connection = CompletableFuture.supplyAsync(() -> connect(servers, token));
  }

  /** Returns once the GPU is free for the next program, or says why it may not be. */
  void awaitRelease() {
    connection.join().ifPresent(this::awaitRelease);
  }

  private void awaitRelease(YonderClient client) {
    try (client) {
      client.awaitLeaseEnd(name, mayBeShared ? SHARED_RELEASE_LIMIT : RELEASE_LIMIT);
    } catch (YonderException e) {
      Messages.say(
          e.kind() == YonderException.Kind.TIMED_OUT
              ? "the lease " + name + " is still live; another process may be using it"
              : e.getMessage());
    }
  }

  /** A failure is not reported, since the program's own cuInit meets it too and says why. */
  private static Optional<YonderClient> connect(List<ServerAddress> servers, String token) {
    YonderClient client = null;
    try {
      client = YonderClient.connect(servers, token, CONNECT_TIMEOUT);
      client.leases(); // A JVM's first request is slow, so it is made while the program runs.
    } catch (YonderException _) {
      // With a client, the release can still be awaited.
    }
    return Optional.ofNullable(client);
  }
}
