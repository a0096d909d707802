package dev.yonder.systemtest.recovery;

import dev.yonder.systemtest.fixture.Checkout;
import dev.yonder.systemtest.fixture.Waits;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.reflect.InvocationTargetException;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * The SDK that the checkout has built, loaded here since a JVM for each request would be slow. A
 * refusal is an {@link IllegalStateException}.
 */
final class Operator {
  private static final ClassLoader SDK = load(Checkout.ROOT.resolve("build"));

  private final String server;
  private final String token;

  Operator(String server, String token) {
    this.server = server;
    this.token = token;
  }

  void checkpoint(String lease) {
    request("checkpoint", lease);
  }

  void migrate(String lease) {
    request("migrate", lease);
  }

  void suspend(String lease) {
    request("suspend", lease);
  }

  /** On a connection of its own, since the gateway may have been restarted. */
  private void request(String method, String lease) {
    try {
      Class<?> address = SDK.loadClass("dev.yonder.sdk.ServerAddress");
      Class<?> sdk = SDK.loadClass("dev.yonder.sdk.YonderClient");
      Object parsed = address.getMethod("parse", String.class).invoke(null, server);
      Object connected =
          sdk.getMethod("connect", address, String.class).invoke(null, parsed, token);
      try {
        sdk.getMethod(method, String.class, Duration.class)
            .invoke(connected, lease, Waits.PATIENCE);
      } finally {
        sdk.getMethod("close").invoke(connected);
      }
    } catch (InvocationTargetException e) {
      throw new IllegalStateException(e.getCause());
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("the SDK has changed", e);
    }
  }

  private static ClassLoader load(Path build) {
    try {
      List<URL> jars = new ArrayList<>();
      for (String jar : Files.readAllLines(build.resolve("classpath/cli"))) {
        jars.add(build.resolve(jar).toUri().toURL());
      }
      return new URLClassLoader(jars.toArray(URL[]::new), ClassLoader.getPlatformClassLoader());
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
