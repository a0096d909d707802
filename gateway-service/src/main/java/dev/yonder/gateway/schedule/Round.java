package dev.yonder.gateway.schedule;

import static java.util.Objects.requireNonNull;

import dev.yonder.gateway.node.OfferedGpu;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.function.Function;
import java.util.function.Predicate;

/**
 * The free GPUs, dealt out among all who want one. Immutable.
 *
 * <p>Higher priorities go first. Within one, leases that have run go before new ones; then the
 * tenant that holds fewest GPUs; then the tenant that was given one longest ago; then the oldest
 * request. One that nothing fits, or whose tenant is at its quota, holds nobody up.
 */
public final class Round {
  /**
   * What came of one contender.
   *
   * @param given one that needs two GPUs keeps the first while it waits, or it might never get both
   * @param position from 1 among those that must wait, and 0 for one that is served
   */
  public record Turn(Contender contender, List<OfferedGpu> given, int position) {
    public boolean isServed() {
      return position == 0;
    }
  }

  private static final Comparator<Contender> URGENCY =
      Comparator.comparingInt((Contender each) -> -each.priority())
          .thenComparing(each -> !each.resuming());
  private static final Comparator<Contender> AGE =
      Comparator.comparing(Contender::since).thenComparing(Contender::name);

  private final Vacancies vacancies;
  private final Map<String, Standing> standings;
  private final List<Turn> turns = new ArrayList<>();

  /** Every contender's tenant must have a standing. */
  public Round(List<OfferedGpu> gpus, Map<String, Standing> standings, List<Contender> contenders) {
    this.vacancies = new Vacancies(gpus);
    this.standings = new HashMap<>(standings);
    Map<Contender, List<OfferedGpu>> waiting = new LinkedHashMap<>();
    inTurn(
        contenders,
        this.standings,
        contender -> {
          List<OfferedGpu> given = isOverQuota(contender) ? List.of() : vacancies.choose(contender);
          given.forEach(vacancies::take);
          if (given.size() < contender.gpus()) {
            waiting.put(contender, given);
            return false;
          }
          turns.add(new Turn(contender, given, 0));
          return true;
        });
    // The others are numbered as if each were then served.
    int served = turns.size();
    inTurn(
        waiting.keySet(),
        new HashMap<>(this.standings),
        contender ->
            turns.add(
                new Turn(
                    contender, requireNonNull(waiting.get(contender)), turns.size() - served + 1)));
  }

  /** Those that are served, and then those that wait, each in their order. */
  public List<Turn> turns() {
    return Collections.unmodifiableList(turns);
  }

  public Turn turnOf(Contender contender) {
    return turns.stream()
        .filter(turn -> turn.contender().equals(contender))
        .findFirst()
        .orElseThrow();
  }

  /** The GPUs that nobody was given. */
  public List<OfferedGpu> left() {
    return vacancies.free();
  }

  /** With what the tenant was given counted in. */
  public Standing standingOf(String tenant) {
    return requireNonNull(standings.get(tenant));
  }

  public boolean isOverQuota(Contender contender) {
    return contender.charge() > 0 && contender.charge() > standingOf(contender.tenant()).room();
  }

  /** Offers each a turn. One that takes it counts against its tenant from then on. */
  private static void inTurn(
      Collection<Contender> contenders,
      Map<String, Standing> standings,
      Predicate<Contender> takesTurn) {
    Map<String, Deque<Contender>> byTenant = new HashMap<>();
    contenders.stream()
        .sorted(URGENCY.thenComparing(AGE))
        .forEach(
            each -> byTenant.computeIfAbsent(each.tenant(), _ -> new ArrayDeque<>()).add(each));
    Function<Contender, Standing> standing = each -> requireNonNull(standings.get(each.tenant()));
    Comparator<Contender> fairness =
        URGENCY
            .thenComparing(
                standing,
                Comparator.comparingInt(Standing::held).thenComparingLong(Standing::lastTurn))
            .thenComparing(AGE);
    Queue<Deque<Contender>> lines =
        new PriorityQueue<>(
            Comparator.comparing((Deque<Contender> line) -> line.getFirst(), fairness));
    lines.addAll(byTenant.values());
    long turn = standings.values().stream().mapToLong(Standing::lastTurn).max().orElse(0);
    while (!lines.isEmpty()) {
      Deque<Contender> line = lines.remove();
      Contender next = line.removeFirst();
      if (takesTurn.test(next)) {
        standings.put(next.tenant(), standing.apply(next).after(next.charge(), ++turn));
      }
      if (!line.isEmpty()) {
        lines.add(line);
      }
    }
  }
}
