package dev.yonder.simulator.interpreter;

import java.util.HashMap;
import java.util.Map;
import java.util.function.IntSupplier;
import org.jspecify.annotations.Nullable;

/** The names of one scope. A register of a range gets its place only when it is first used. */
final class Names {
  private static final int MAX_REGISTER_DIGITS = 9;

  private final @Nullable Names outer;
  private final Map<String, Symbol> symbols = new HashMap<>();
  private final Map<String, Long> ranges = new HashMap<>();

  Names(@Nullable Names outer) {
    this.outer = outer;
  }

  void declare(String name, Symbol symbol) {
    symbols.put(name, symbol);
  }

  void declareRange(String prefix, long count) {
    ranges.put(prefix, count);
  }

  @Nullable Symbol find(String name, IntSupplier newRegister) {
    if (!symbols.containsKey(name) && isInRange(name)) {
      symbols.put(name, new Symbol.Register(newRegister.getAsInt()));
    }
    Symbol symbol = symbols.get(name);
    return symbol != null || outer == null ? symbol : outer.find(name, newRegister);
  }

  private boolean isInRange(String name) {
    int first = Math.max(1, name.length() - MAX_REGISTER_DIGITS);
    for (int at = name.length() - 1; at >= first && Character.isDigit(name.charAt(at)); at--) {
      if (Long.parseLong(name.substring(at)) < ranges.getOrDefault(name.substring(0, at), 0L)) {
        return true;
      }
    }
    return false;
  }
}
