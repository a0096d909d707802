package dev.yonder.simulator.interpreter;

import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;

import dev.yonder.simulator.ptx.Type;
import java.lang.foreign.MemorySegment;
import java.lang.invoke.VarHandle;

/** atom and red. They are truly atomic, since other streams and the host may share the memory. */
final class Atomics {
  private static final VarHandle INT = JAVA_INT.varHandle();
  private static final VarHandle LONG = JAVA_LONG.varHandle();

  private Atomics() {}

  static Step compile(Decoder d) {
    d.anyOf("relaxed", "acquire", "release", "acq_rel");
    d.anyOf("cta", "gpu", "sys");
    Type type = d.type();
    d.require(type.bits() >= Integer.SIZE);
    String name = d.oneOf("add", "and", "or", "xor", "min", "max", "inc", "dec", "exch", "cas");
    Decoder.Ternary operation = operation(name, type);
    boolean returnsOld = d.name().equals("atom");
    int out = returnsOld ? d.out() : d.compiler().newRegister();
    int first = returnsOld ? 1 : 0;
    Location location = Location.of(d, first);
    int b = d.in(first + 1, type);
    int c = name.equals("cas") ? d.in(first + 2, type) : b;
    int size = type.bytes();
    return lane -> {
      long offset = location.locate(lane, size, true);
      MemorySegment bytes = lane.block.memory.located();
      long old;
      long updated;
      do {
        old = type.extend(Memory.read(bytes, offset, size));
        updated = operation.apply(old, lane.get(b, type), lane.get(c, type));
      } while (!replace(bytes, offset, size, old, updated));
      lane.set(out, old);
    };
  }

  private static Decoder.Ternary operation(String name, Type type) {
    return switch (name) {
      case "add" ->
          type.isFloat()
              ? (old, b, _) -> Floats.bits(type, Floats.value(type, old) + Floats.value(type, b))
              : (old, b, _) -> old + b;
      case "and" -> (old, b, _) -> old & b;
      case "or" -> (old, b, _) -> old | b;
      case "xor" -> (old, b, _) -> old ^ b;
      case "min" -> (old, b, _) -> type.compare(old, b) < 0 ? old : b;
      case "max" -> (old, b, _) -> type.compare(old, b) > 0 ? old : b;
      case "inc" -> (old, b, _) -> old >= b ? 0 : old + 1;
      case "dec" -> (old, b, _) -> old == 0 || old > b ? b : old - 1;
      case "exch" -> (_, b, _) -> b;
      default -> (old, b, c) -> old == b ? c : old;
    };
  }

  private static boolean replace(MemorySegment bytes, long offset, int size, long old, long next) {
    return size == Integer.BYTES
        ? INT.compareAndSet(bytes, offset, (int) old, (int) next)
        : LONG.compareAndSet(bytes, offset, old, next);
  }
}
