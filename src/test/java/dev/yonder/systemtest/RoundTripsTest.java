package dev.yonder.systemtest;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import dev.yonder.systemtest.fixture.Programs;
import dev.yonder.systemtest.fixture.Result;
import dev.yonder.systemtest.fixture.SimulatedCluster;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Holds each step of {@code counted_steps.cu} to its counts, which no machine's speed changes. */
class RoundTripsTest {
  private static final int REPEATS = 40;

  /** Acknowledgements and heartbeats come by the clock. */
  private static final int BYTES_BY_THE_CLOCK = 16 << 10;

  private static final Pattern RANGE =
      Pattern.compile(
          "range: \\d+ posted calls, (\\d+) round trips, (\\d+) requests from the worker,"
              + " (\\d+) bytes of calls, (\\d+) bytes received");

  /** The most that one step may cost. */
  private record Limit(String step, int repeats, int trips, int requests, int sent, int received) {}

  private static final List<Limit> LIMITS =
      List.of(
          new Limit("launch", REPEATS, 0, 0, 104, 0),
          new Limit("read back", REPEATS, 1, 0, 176, 68),
          new Limit("wait again", REPEATS, 1, 0, 328, 68),
          new Limit("poll an event", REPEATS, 1, 0, 200, 64),
          new Limit("poll a stream", REPEATS, 1, 0, 152, 64),
          new Limit("poll for a copy", REPEATS, 2, 0, 376, 132),
          new Limit("query after a callback", REPEATS, 2, 1, 304, 128),
          new Limit("callback", REPEATS, 1, 1, 256, 100),
          new Limit("callback that fills a source", REPEATS, 3, 1, 248, 220),
          new Limit("update a child graph", REPEATS, 1, 0, 144, 68),
          new Limit("update an exec", REPEATS, 1, 0, 136, 68),
          new Limit("first use of a kernel", 1, 4, 0, 1024, 1024));

  @Test
  @Timeout(300)
  void noStepCostsMoreRoundTripsOrBytesThanItsLimit() {
    Result result =
        SimulatedCluster.shared()
            .program(Programs.cuda("counted_steps.cu", "-lcuda"), REPEATS)
            .with("YONDER_STATS", 1)
            .with("YONDER_TRANSPORT", "tcp")
            .run()
            .assertSuccess();
    List<MatchResult> ranges = RANGE.matcher(result.errors()).results().toList();

    assertThat(result.output().lines()).isEqualTo(LIMITS.stream().map(Limit::step).toList());
    assertThat(ranges).hasSameSizeAs(LIMITS);
    assertSoftly(
        softly -> {
          for (int index = 0; index < LIMITS.size(); index++) {
            Limit limit = LIMITS.get(index);
            MatchResult range = ranges.get(index);
            int[] most = {limit.trips, limit.requests, limit.sent, limit.received};
            for (int count = 0; count < most.length; count++) {
              int slack = count == most.length - 1 ? BYTES_BY_THE_CLOCK : 0;
              softly
                  .assertThat(Integer.parseInt(range.group(count + 1)))
                  .as("%d times \"%s\": %s", limit.repeats, limit.step, range.group())
                  .isLessThanOrEqualTo(limit.repeats * most[count] + slack);
            }
          }
        });
  }
}
