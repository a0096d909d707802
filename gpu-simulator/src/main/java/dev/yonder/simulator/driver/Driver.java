package dev.yonder.simulator.driver;

import dev.yonder.simulator.abi.Exports;
import java.lang.foreign.SymbolLookup;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Consumer;

/** Puts the calls of every topic together, over one context. */
public final class Driver implements AutoCloseable {
  private final Context context;
  private final Exports exports;

  public Driver(Consumer<String> diagnostics) {
    context = new Context(diagnostics);
    List<Object> topics = new ArrayList<>(MemoryTopics.of(context));
    topics.addAll(
        List.of(
            new DeviceCalls(context),
            new ContextCalls(context),
            new StreamCalls(context),
            new EventCalls(context),
            new ModuleCalls(context),
            new FunctionCalls(context),
            new LaunchCalls(context),
            new CaptureCalls(context),
            new GraphCalls(context),
            new NodeCalls(context),
            new ExecCalls(context),
            new LinkCalls(context),
            new StreamMemoryCalls(context)));
    exports = new Exports(topics, context.device.lock(), context::require, diagnostics);
  }

  public SymbolLookup symbols() {
    return exports;
  }

  @Override
  public void close() {
    context.close();
  }
}
