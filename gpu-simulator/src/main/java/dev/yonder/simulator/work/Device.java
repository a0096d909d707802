package dev.yonder.simulator.work;

import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Result;
import dev.yonder.simulator.interpreter.PrintBuffer;
import dev.yonder.simulator.memory.AddressSpace;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Consumer;

/**
 * What driver calls and streams share: the address space, and the fault that stops all work.
 *
 * <p>A driver call holds {@link #lock} except while it waits. A stream's thread never takes it.
 */
public final class Device {
  private final Lock lock = new ReentrantLock();
  private final AddressSpace space = new AddressSpace();
  private final PrintBuffer output = new PrintBuffer();
  private final CompletableFuture<Result> stopped = new CompletableFuture<>();
  private final Consumer<String> diagnostics;

  public Device(Consumer<String> diagnostics) {
    this.diagnostics = diagnostics;
  }

  public Lock lock() {
    return lock;
  }

  public AddressSpace space() {
    return space;
  }

  /** No more work starts, kernels end early, and waits return the first reason given. */
  public void stop(Result reason) {
    stopped.complete(reason);
  }

  public void requireHealth() {
    if (isStopped()) {
      output.flush();
      throw new DriverException(stopped.join());
    }
  }

  /** Waits for work without holding the lock, so that other threads can still submit. */
  public void await(CompletableFuture<?> work) {
    if (!work.isDone()) {
      lock.unlock();
      try {
        CompletableFuture.anyOf(work, stopped).join();
      } finally {
        lock.lock();
      }
    }
    output.flush();
    requireHealth();
  }

  /** Succeeds only if the work is done, and was not skipped because of a fault. */
  public void query(CompletableFuture<?> work) {
    boolean done = work.isDone();
    requireHealth();
    DriverException.require(done, Result.NOT_READY);
  }

  PrintBuffer output() {
    return output;
  }

  boolean isStopped() {
    return stopped.isDone();
  }

  void perform(Operation operation) {
    if (isStopped()) {
      return;
    }
    try {
      operation.run(this);
    } catch (DriverException fault) {
      fail(fault.result(), fault.reason().orElse(fault.result().description()));
    } catch (IllegalStateException _) {
      fail(Result.ILLEGAL_ADDRESS, "memory was freed while a stream was using it");
    } catch (RuntimeException | Error e) {
      fail(Result.LAUNCH_FAILED, e.toString());
    }
  }

  private void fail(Result result, String reason) {
    try {
      if (!isStopped()) {
        diagnostics.accept(result.symbol() + ": " + reason);
      }
    } finally {
      stop(result);
    }
  }
}
