package dev.yonder.gateway.schedule;

import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.handshake.PeerText;
import dev.yonder.protocol.text.Labels;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * What a lease asks of the cluster.
 *
 * @param model whole words of a GPU's name, or several choices between commas; empty for any
 * @param labels what its node must have
 * @param spread whether it prefers the emptiest node to the fullest
 * @param maxTime how long it may hold a GPU; zero for no end
 */
public record Terms(String model, Labels labels, boolean spread, int priority, Duration maxTime) {
  public static final int HIGHEST_PRIORITY = 100;
  public static final Terms USUAL = new Terms("", Labels.NONE, false, 0, Duration.ZERO);

  private static final Pattern DIVIDERS = Pattern.compile("[^\\p{L}\\p{N}]+");

  public boolean accept(OfferedGpu offered) {
    return offered.node().labels().includes(labels)
        && (model.isEmpty() || isModel(offered.gpu().getName()));
  }

  public boolean acceptAny() {
    return model.isEmpty() && labels.values().isEmpty();
  }

  public Terms withPriority(int other) {
    return new Terms(model, labels, spread, other, maxTime);
  }

  public Terms withMaxTime(Duration time) {
    return new Terms(model, labels, spread, priority, time);
  }

  /** The GPU that it needs, for a person. */
  public String needs() {
    return (model.isEmpty() ? "any model" : "model " + PeerText.quote(model))
        + (labels.values().isEmpty() ? "" : " with labels " + labels);
  }

  /** By whole words, so that an A10 is not taken for an A100. */
  private boolean isModel(String name) {
    return Arrays.stream(model.split(","))
        .map(Terms::words)
        .anyMatch(choice -> !choice.isBlank() && words(name).contains(choice));
  }

  private static String words(String text) {
    return DIVIDERS.matcher(" " + text + " ").replaceAll(" ").toLowerCase(Locale.ROOT);
  }
}
