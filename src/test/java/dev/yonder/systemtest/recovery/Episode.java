package dev.yonder.systemtest.recovery;

import static dev.yonder.systemtest.recovery.Fault.CONNECTION_CUT;
import static dev.yonder.systemtest.recovery.Fault.WORKER_KILLED;
import static dev.yonder.systemtest.recovery.Fault.WORKER_KILLED_DURING_RECOVERY;

import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.List;
import java.util.Random;
import java.util.stream.Gatherers;

/** One random program and what happens to it. Only a relayed one has connections to cut. */
record Episode(long seed, boolean relayed, List<Fault> faults) {
  private static final int FAULTS_PER_PROGRAM = 20;

  /** Among this many faults, each kind that restarts a service or waits for a time-out is one. */
  private static final int FAULTS_PER_SLOW_KIND = 100;

  private static final List<Fault> QUICK =
      List.of(WORKER_KILLED, CONNECTION_CUT, WORKER_KILLED_DURING_RECOVERY, WORKER_KILLED);

  /** Has every kind of fault, even if that takes more than the count. */
  static List<Episode> plan(long seed, int count) {
    List<Fault> faults = new ArrayList<>(QUICK);
    for (int i = 0; i < Math.ceilDiv(count, FAULTS_PER_SLOW_KIND); i++) {
      faults.addAll(EnumSet.complementOf(EnumSet.copyOf(QUICK)));
    }
    while (faults.size() < count) {
      faults.add(QUICK.get(faults.size() % QUICK.size()));
    }
    Random random = new Random(seed);
    Collections.shuffle(faults, random);

    List<Fault> direct = new ArrayList<>();
    List<Fault> relayed = new ArrayList<>();
    for (Fault fault : faults) {
      (fault != CONNECTION_CUT && random.nextInt(3) > 0 ? direct : relayed).add(fault);
    }
    List<Episode> episodes = new ArrayList<>(share(direct, false, random));
    episodes.addAll(share(relayed, true, random));
    Collections.shuffle(episodes, random);
    return episodes;
  }

  private static List<Episode> share(List<Fault> faults, boolean relayed, Random random) {
    return faults.stream()
        .gather(Gatherers.windowFixed(FAULTS_PER_PROGRAM))
        .map(some -> new Episode(random.nextLong(Long.MAX_VALUE), relayed, some))
        .toList();
  }
}
