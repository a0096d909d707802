package dev.yonder.simulator.work;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;

/**
 * The rules between streams: the legacy stream's implicit order, events, and capture. Guarded by
 * the driver's lock.
 */
public final class Streams {
  private final Device device;
  private final Stream legacy = new Stream(true);
  private final Set<Stream> streams = new HashSet<>(Set.of(legacy));

  /** Destroyed streams whose work may not have ended. */
  private final Set<Stream> draining = new HashSet<>();

  private final Map<Stream, Capture> captures = new HashMap<>();
  private CompletableFuture<?> contextEvents = CompletableFuture.completedFuture(null);
  private CompletableFuture<?> awaitedByAll = contextEvents;
  private long lastCaptureId;

  public Streams(Device device) {
    this.device = device;
  }

  public Stream legacy() {
    return legacy;
  }

  public Stream create(boolean blocking) {
    draining.removeIf(stream -> stream.tail().isDone() && streams.remove(stream));
    Stream stream = new Stream(blocking);
    stream.waitFor(awaitedByAll);
    streams.add(stream);
    return stream;
  }

  /** Its pending work still runs. */
  public void destroy(Stream stream) {
    captures.remove(stream);
    draining.add(stream);
  }

  /** Queues or captures an operation, and returns its completion, which for a capture is now. */
  public CompletableFuture<?> submit(Stream stream, Operation operation) {
    Capture capture = captures.get(stream);
    if (capture != null) {
      capture.add(stream, operation);
      return CompletableFuture.completedFuture(null);
    }
    orderWithLegacy(stream);
    CompletableFuture<?> completion = stream.append(() -> device.perform(operation));
    stream.limitBacklog(device);
    return completion;
  }

  /** What a query or a wait on the stream is about. */
  public CompletableFuture<?> completion(Stream stream) {
    requireNotCapturing(stream);
    if (!stream.equals(legacy)) {
      return stream.tail();
    }
    requireNoCapture(Stream::isBlocking, Result.STREAM_CAPTURE_IMPLICIT);
    return tails(Stream::isBlocking);
  }

  /** What a wait on the context is about. */
  public CompletableFuture<?> completion() {
    requireNoCapture(_ -> true, Result.STREAM_CAPTURE_UNSUPPORTED);
    return submitted();
  }

  /** Completes when everything submitted so far has ended. */
  public CompletableFuture<?> submitted() {
    return CompletableFuture.allOf(tails(_ -> true), contextEvents);
  }

  public void recordAfterAll(Event event) {
    event.recordAfter(completion());
    contextEvents = event.completion();
  }

  /** All later work waits for the event, that of new streams too. */
  public void waitInAll(Event event) {
    requireNoCapture(_ -> true, Result.STREAM_CAPTURE_UNSUPPORTED);
    awaitedByAll = CompletableFuture.allOf(awaitedByAll, event.completion());
    streams.forEach(stream -> stream.waitFor(awaitedByAll));
  }

  public void record(Event event, Stream stream) {
    Capture capture = captures.get(stream);
    if (capture != null) {
      capture.requireValid();
      event.recordIn(capture, capture.frontier(stream));
    } else {
      orderWithLegacy(stream);
      event.recordAfter(stream.tail());
      // The stream is not done, and its next work does not start, until the time has been taken.
      stream.waitFor(event.completion());
    }
  }

  public void waitFor(Stream stream, Event event) {
    Capture own = captures.get(stream);
    Event.Captured captured = event.captured();
    if (captured == null) {
      if (own != null && event.wasRecorded()) {
        throw own.spoil(Result.STREAM_CAPTURE_ISOLATION);
      }
      orderWithLegacy(stream);
      stream.waitFor(event.completion());
      return;
    }
    Capture capture = captured.capture();
    DriverException.requireValid(captures.containsValue(capture));
    if (stream.equals(legacy)) {
      throw capture.spoil(Result.STREAM_CAPTURE_IMPLICIT);
    }
    if (own != null && !own.equals(capture)) {
      own.invalidate();
      throw capture.spoil(Result.STREAM_CAPTURE_MERGE);
    }
    capture.join(stream, captured.nodes());
    captures.put(stream, capture);
  }

  public Optional<Capture> capture(Stream stream) {
    return Optional.ofNullable(captures.get(stream));
  }

  public void requireCanCapture(Stream stream) {
    DriverException.require(!stream.equals(legacy), Result.STREAM_CAPTURE_UNSUPPORTED);
    DriverException.require(!captures.containsKey(stream), Result.ILLEGAL_STATE);
  }

  /** A graph that the capture owns is destroyed if the capture fails. */
  public void beginCapture(Stream stream, Graph graph, boolean owned, List<Graph.Node> after) {
    requireCanCapture(stream);
    graph.requireOwn(after);
    Capture capture = new Capture(++lastCaptureId, graph, owned, stream);
    capture.join(stream, after);
    captures.put(stream, capture);
  }

  public Graph endCapture(Stream stream) {
    Capture capture = capture(stream).orElseThrow(() -> new DriverException(Result.ILLEGAL_STATE));
    capture.requireOrigin(stream);
    captures.keySet().removeAll(capture.streams());
    return capture.finish();
  }

  public void requireNotCapturing(Stream stream) {
    Capture capture = captures.get(stream);
    if (capture != null) {
      throw capture.spoil(Result.STREAM_CAPTURE_UNSUPPORTED);
    }
  }

  private void orderWithLegacy(Stream stream) {
    if (stream.equals(legacy)) {
      requireNoCapture(Stream::isBlocking, Result.STREAM_CAPTURE_IMPLICIT);
      legacy.waitFor(tails(other -> other.isBlocking() && !other.equals(legacy)));
    } else if (stream.isBlocking()) {
      stream.waitFor(legacy.tail());
    }
  }

  private void requireNoCapture(Predicate<Stream> affected, Result otherwise) {
    boolean found = false;
    for (Map.Entry<Stream, Capture> entry : captures.entrySet()) {
      if (affected.test(entry.getKey())) {
        entry.getValue().invalidate();
        found = true;
      }
    }
    DriverException.require(!found, otherwise);
  }

  private CompletableFuture<?> tails(Predicate<Stream> included) {
    return CompletableFuture.allOf(
        streams.stream()
            .filter(included)
            .map(Stream::tail)
            .filter(tail -> !tail.isDone())
            .toArray(CompletableFuture<?>[]::new));
  }
}
