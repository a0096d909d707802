package dev.yonder.systemtest.recovery;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;

/** One lease's random programs, and what happens to them. */
record Episode(long seed, Setting setting, List<Fault> faults) {
  private static final int MOST_FAULTS = 40;

  /** Has every kind of fault in its proportion, even if that takes more than the count. */
  static List<Episode> plan(long seed, int count) {
    Random random = new Random(seed);
    int shares = Arrays.stream(Fault.values()).mapToInt(fault -> fault.share).sum();
    Map<Setting, List<Fault>> faults = new EnumMap<>(Setting.class);
    for (Fault fault : Fault.values()) {
      int first = random.nextInt(fault.settings.size());
      for (int i = 0; i < Math.ceilDiv(count * fault.share, shares); i++) {
        Setting setting = fault.settings.get((first + i) % fault.settings.size());
        faults.computeIfAbsent(setting, _ -> new ArrayList<>()).add(fault);
      }
    }
    List<Episode> episodes = new ArrayList<>();
    faults.forEach(
        (setting, all) -> {
          Collections.shuffle(all, random);
          int parts = Math.ceilDiv(all.size(), MOST_FAULTS);
          for (int i = 0; i < parts; i++) {
            List<Fault> part = all.subList(all.size() * i / parts, all.size() * (i + 1) / parts);
            episodes.add(new Episode(random.nextLong(Long.MAX_VALUE), setting, List.copyOf(part)));
          }
        });
    Collections.shuffle(episodes, random);
    return episodes;
  }
}
