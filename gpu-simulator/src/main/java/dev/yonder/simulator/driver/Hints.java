package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverException.requireValid;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.simulator.abi.Host;
import java.lang.foreign.MemorySegment;
import java.util.Map;

/** The attributes of streams and kernel nodes. They are remembered, and change no behaviour. */
final class Hints {
  private static final int VALUE_BYTES = 64;

  private Hints() {}

  static void get(Map<Integer, byte[]> attributes, int id, long valueOut) {
    requireValid(id > 0 && id <= LaunchCalls.LAST_ATTRIBUTE);
    Host.at(valueOut, VALUE_BYTES)
        .copyFrom(MemorySegment.ofArray(attributes.getOrDefault(id, new byte[VALUE_BYTES])));
  }

  static void set(Map<Integer, byte[]> attributes, int id, long value) {
    requireValid(id > 0 && id <= LaunchCalls.LAST_ATTRIBUTE);
    LaunchCalls.requireHonoured(id, value);
    attributes.put(id, Host.at(value, VALUE_BYTES).toArray(JAVA_BYTE));
  }

  static void copy(Map<Integer, byte[]> destination, Map<Integer, byte[]> source) {
    Map<Integer, byte[]> copy = Map.copyOf(source);
    destination.clear();
    destination.putAll(copy);
  }
}
