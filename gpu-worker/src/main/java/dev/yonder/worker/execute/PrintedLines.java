package dev.yonder.worker.execute;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.SequencedMap;
import java.util.TreeMap;
import java.util.function.Consumer;

/**
 * Tells what a replay's kernels print from what the program has printed already. Lines are matched
 * by their text, since kernels on several streams may print in another order. A character stands
 * for a byte. Thread-safe.
 */
final class PrintedLines {
  /** Lines that differ in the replay never find their match, and must not pile up in a standby. */
  private static final int MOST_UNMATCHED = 1 << 16;

  /** How often the program has each line that the replay has not come to. */
  private final SequencedMap<String, Integer> printed = new LinkedHashMap<>();

  /** The replay's lines that the program is not known to have, and the places of each. */
  private final TreeMap<Long, String> held = new TreeMap<>();

  private final Map<String, Deque<Long>> places = new HashMap<>();
  private long place;

  /** The ends of both texts, which have no line end yet. */
  private String printedEnd = "";

  private String replayedEnd = "";

  synchronized boolean isEmpty() {
    return printed.isEmpty() && held.isEmpty() && printedEnd.isEmpty() && replayedEnd.isEmpty();
  }

  synchronized void notePrinted(String text) {
    printedEnd =
        split(
            printedEnd + text,
            line -> {
              if (!dropHeld(line)) {
                printed.merge(line, 1, Integer::sum);
              }
            });
  }

  synchronized void noteReplayed(String text) {
    replayedEnd =
        split(
            replayedEnd + text,
            line -> {
              if (!dropPrinted(line)) {
                held.put(++place, line);
                places.computeIfAbsent(line, _ -> new ArrayDeque<>()).add(place);
              }
            });
    while (held.size() > MOST_UNMATCHED && !printed.isEmpty()) {
      dropHeld(held.firstEntry().getValue());
      dropPrinted(printed.firstEntry().getKey());
    }
  }

  /** Once all that the program has printed is known: what it lacks of the replay's output. */
  synchronized String takeNew() {
    StringBuilder text = new StringBuilder();
    held.values().forEach(line -> text.append(withoutPrintedEnd(line)));
    held.clear();
    places.clear();
    boolean mayGoOn =
        printedEnd.startsWith(replayedEnd)
            || printed.keySet().stream().anyMatch(line -> line.startsWith(replayedEnd));
    if (!replayedEnd.isEmpty() && !mayGoOn) {
      text.append(withoutPrintedEnd(replayedEnd));
      replayedEnd = "";
    }
    return text.toString();
  }

  private String withoutPrintedEnd(String line) {
    if (!line.startsWith(printedEnd)) {
      return line;
    }
    String rest = line.substring(printedEnd.length());
    printedEnd = "";
    return rest;
  }

  private boolean dropPrinted(String line) {
    boolean found = printed.containsKey(line);
    printed.computeIfPresent(line, (_, count) -> count == 1 ? null : count - 1);
    return found;
  }

  private boolean dropHeld(String line) {
    Deque<Long> found = places.get(line);
    if (found == null) {
      return false;
    }
    held.remove(found.remove());
    if (found.isEmpty()) {
      places.remove(line);
    }
    return true;
  }

  private static String split(String text, Consumer<String> onLine) {
    int start = 0;
    for (int end; (end = text.indexOf('\n', start)) >= 0; start = end + 1) {
      onLine.accept(text.substring(start, end + 1));
    }
    return text.substring(start);
  }
}
