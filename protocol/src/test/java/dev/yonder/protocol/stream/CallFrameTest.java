package dev.yonder.protocol.stream;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.lang.foreign.Arena;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;
import net.jqwik.api.lifecycle.AfterProperty;
import net.jqwik.api.statistics.Statistics;

class CallFrameTest {
  private final Arena arena = Arena.ofShared();
  private final CallFrame frame = new CallFrame();

  @AfterProperty
  void free() {
    arena.close();
  }

  @Property(seed = "1", tries = 300)
  void readsBackSlotsAndTails(
      @ForAll long value, @ForAll @Size(max = 4) List<@Size(max = 40) byte[]> tails) {
    int size = tails.stream().mapToInt(tail -> Long.BYTES + padded(tail.length)).sum();
    ByteBuffer body = Bytes.littleEndian(Long.BYTES + size).putLong(value);
    tails.forEach(tail -> body.putLong(tail.length));
    tails.forEach(tail -> body.put(tail).put(new byte[padded(tail.length) - tail.length]));
    wrap(body.array());

    frame.begin(1 + tails.size());
    assertThat(frame.nextSlot()).isEqualTo(value);
    for (byte[] tail : tails) {
      int length = frame.nextLength();
      assertThat(Bytes.at(frame.nextTail(length), length)).isEqualTo(tail);
    }
    frame.finish();
  }

  @Property(seed = "2", tries = 3000)
  void garbageIsRefusedOrLiesWithinTheFrame(
      @ForAll("garbage") long[] words, @ForAll @IntRange(min = 1, max = 3) int tails) {
    long end = wrap(words) + frame.length();
    boolean accepted = true;
    try {
      frame.begin(tails);
      long next = end - (long) (words.length - tails) * Long.BYTES;
      for (int index = 0; index < tails; index++) {
        int length = frame.nextLength();
        assertThat((long) length).isEqualTo(words[index]).isBetween(0L, end - next);
        assertThat(frame.nextTail(length)).isEqualTo(next);
        next += padded(length);
      }
      frame.finish();
      assertThat(next).isEqualTo(end);
    } catch (MalformedFrameException e) {
      assertThat(e).hasMessageStartingWith("frame 9 (call 5) ");
      accepted = false;
    }
    Statistics.collect(accepted);
    Statistics.coverage(
        coverage -> {
          coverage.check(true).count(count -> count > 10);
          coverage.check(false).count(count -> count > 10);
        });
  }

  @Example
  void eachRefusalNamesItsCause() {
    assertRefused("is too short for its 1 arguments", _ -> {});
    assertRefused("claims an argument of 9 bytes", CallFrame::nextLength, 9, 0);
    assertRefused("claims an argument of 18446744073709551615", CallFrame::nextLength, -1, 0);
    assertRefused("has a string with no NUL", f -> f.nextString(f.nextLength()), 8, -1);
    assertRefused("has a string with no NUL", f -> f.nextString(f.nextLength()), 0);
    assertRefused("8 bytes instead of 32", f -> f.nextStructure(f.nextLength(), 32), 8, 0);
    assertRefused("has bytes after its arguments", CallFrame::finish, 0, 0);
  }

  @Provide
  Arbitrary<long[]> garbage() {
    Arbitrary<Long> small = Arbitraries.longs().between(-2, 24);
    return Arbitraries.oneOf(small, small.map(value -> value + (1L << 32)), Arbitraries.longs())
        .array(long[].class)
        .ofMaxSize(6);
  }

  private void assertRefused(String cause, Consumer<CallFrame> read, long... words) {
    wrap(words);
    assertThatThrownBy(
            () -> {
              frame.begin(1);
              read.accept(frame);
            })
        .isInstanceOf(MalformedFrameException.class)
        .hasMessageContaining(cause);
  }

  private long wrap(long[] words) {
    ByteBuffer body = Bytes.littleEndian(words.length * Long.BYTES);
    body.asLongBuffer().put(words);
    return wrap(body.array());
  }

  private long wrap(byte[] body) {
    long address = arena.allocateFrom(JAVA_BYTE, Bytes.frame(5, 0, 9, body)).address();
    frame.wrap(address);
    return address;
  }

  private static int padded(int length) {
    return Math.ceilDiv(length, Long.BYTES) * Long.BYTES;
  }
}
