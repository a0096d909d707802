package dev.yonder.protocol.transport;

import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Threads that each do their share of one job, time after time, and allocate nothing. They start at
 * the first {@link #run}, which is for one thread at a time.
 */
final class Crew {
  private final String name;
  private final int size;
  private final IntConsumer share;
  private final AtomicInteger working = new AtomicInteger();
  private Thread[] helpers = {};
  private volatile @Nullable Thread leader;
  private volatile long round;
  private volatile boolean dismissed;

  /** A share must not throw. It sees what the caller of {@link #run} wrote before. */
  Crew(String name, int size, IntConsumer share) {
    this.name = name;
    this.size = size;
    this.share = share;
  }

  /** Does share 0 on this thread, and returns when all are done. */
  void run() {
    if (helpers.length < size - 1) {
      hire();
    }
    leader = Thread.currentThread();
    working.set(helpers.length);
    long next = round + 1;
    round = next;
    for (Thread helper : helpers) {
      LockSupport.unpark(helper);
    }
    share.accept(0);
    for (long startNs = System.nanoTime(); working.get() > 0; ) {
      if (!Spinning.goesOn(startNs)) {
        LockSupport.park(this);
      }
    }
  }

  /** Ends the threads. No job may be running. */
  void dismiss() {
    dismissed = true;
    for (Thread helper : helpers) {
      LockSupport.unpark(helper);
    }
  }

  private void hire() {
    helpers = new Thread[size - 1];
    for (int index = 1; index < size; index++) {
      int member = index;
      helpers[index - 1] = Thread.ofPlatform().daemon().name(name).start(() -> serve(member));
    }
  }

  private void serve(int member) {
    for (long done = 0; ; done++) {
      for (long startNs = System.nanoTime(); round == done; ) {
        if (dismissed) {
          return;
        }
        if (!Spinning.goesOn(startNs)) {
          LockSupport.park(this);
        }
      }
      share.accept(member);
      if (working.decrementAndGet() == 0) {
        LockSupport.unpark(leader);
      }
    }
  }
}
