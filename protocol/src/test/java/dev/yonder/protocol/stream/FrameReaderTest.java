package dev.yonder.protocol.stream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.protocol.transport.Lane;
import dev.yonder.protocol.transport.Native;
import java.io.ByteArrayOutputStream;
import java.lang.foreign.Arena;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.Example;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import net.jqwik.api.constraints.Size;

class FrameReaderTest {
  @Property(seed = "1", tries = 100)
  void anyChunkingGivesTheSameFrames(
      @ForAll @Size(max = 20) List<@IntRange(max = 300) Integer> slots,
      @ForAll @IntRange(min = 1, max = 3000) int largestChunk,
      @ForAll long seed) {
    assertReadBack(slots, largestChunk, new Random(seed));
  }

  @Example
  void theLargestFrameAndThoseAroundTheReadAheadFit() {
    int largest = (CallFrame.MAX_BYTES - CallFrame.HEADER_BYTES) / Long.BYTES;
    assertReadBack(
        List.of(1, largest, 0, 32765, 32766, 32767, largest, 2), Integer.MAX_VALUE, new Random(2));
  }

  @Property(seed = "3", tries = 100)
  void aFrameThatIsCutShortIsNeverGivenOut(@ForAll @IntRange(max = 79) int arrived) {
    byte[] frame = Bytes.frame(1, 0, 1, new byte[64]);
    assertThat(read(Arrays.copyOf(frame, arrived), 7, new Random(3))).isEmpty();
  }

  @Property(seed = "4", tries = 200)
  void anImpossibleLengthIsRefusedFromTheHeaderAlone(@ForAll int any) {
    int length = any >= 16 && any <= CallFrame.MAX_BYTES && any % 8 == 0 ? any + 4 : any;
    assertRefused(length, 1, "a frame claims " + Integer.toUnsignedString(length) + " bytes");
  }

  @Example
  void theLengthsJustOutsideTheLimitsAreRefused() {
    assertRefused(8, 1, "claims 8 bytes");
    assertRefused(CallFrame.MAX_BYTES + 8, 1, "claims " + (CallFrame.MAX_BYTES + 8) + " bytes");
  }

  @Property(seed = "5", tries = 50)
  void aFrameOutOfTurnIsRefused(@ForAll long any) {
    long sequence = any == 1 ? 2 : any;
    assertRefused(1024, sequence, "frame " + sequence + " came where 1 was due");
  }

  @Property(seed = "6", tries = 10)
  void onlyATailThatFillsALargeFrameLandsAndTheFramesAroundItAreWhole(
      @ForAll @IntRange(min = 1000, max = 2_000_000) int largestChunk, @ForAll long seed) {
    Random random = new Random(seed);
    int[] lengths = {8, 300_000, 400_000, 16, 300_003, 500_000, 0};
    List<byte[]> tails = new ArrayList<>();
    ByteArrayOutputStream stream = new ByteArrayOutputStream();
    for (int length : lengths) {
      tails.add(new byte[length]);
      random.nextBytes(tails.getLast());
      byte[] body =
          Bytes.littleEndian(8 + (length + 7 & ~7)).putLong(length).put(tails.getLast()).array();
      stream.writeBytes(Bytes.frame(1, 0, tails.size(), body));
    }
    try (Arena arena = Arena.ofConfined()) {
      long place = Native.allocate(arena, 500_000);
      ChunkedLane lane = new ChunkedLane(stream.toByteArray(), largestChunk, random);
      lane.elsewhere = place;
      FrameReader reader = new FrameReader(arena, lane);
      reader.landWith(new OnePlace(place));
      List<Integer> landed = new ArrayList<>();
      for (byte[] tail : tails) {
        CallFrame frame;
        while ((frame = reader.next()) == null) {
          reader.fill();
        }
        frame.begin(1);
        int length = frame.nextLength();
        long address = frame.nextTail(length);
        frame.finish();
        assertThat(Arrays.mismatch(Bytes.at(address, length), tail)).isEqualTo(-1);
        if (address == place) {
          landed.add(length);
        }
      }
      assertThat(landed).containsExactly(300_000, 400_000, 500_000);
      assertThat(reader.position()).isEqualTo(stream.size());
    }
  }

  private record OnePlace(long address) implements Landing {
    @Override
    public int frontBytes(int call) {
      return CallFrame.HEADER_BYTES + Long.BYTES;
    }

    @Override
    public long place(CallFrame frame, int length) {
      return address;
    }
  }

  private static void assertRefused(int length, long sequence, String reason) {
    byte[] header = Bytes.littleEndian(16).putInt(length).putInt(1).putLong(sequence).array();
    assertThatThrownBy(() -> read(header, 16, new Random(0)))
        .isInstanceOf(MalformedFrameException.class)
        .hasMessageContaining(reason);
  }

  private static void assertReadBack(List<Integer> slots, int largestChunk, Random random) {
    List<byte[]> frames = new ArrayList<>();
    ByteArrayOutputStream stream = new ByteArrayOutputStream();
    for (int count : slots) {
      byte[] body = new byte[count * Long.BYTES];
      random.nextBytes(body);
      frames.add(Bytes.frame(random.nextInt(1 << 16), random.nextInt(2), frames.size() + 1, body));
      stream.writeBytes(frames.getLast());
    }
    List<byte[]> read = read(stream.toByteArray(), largestChunk, random);
    assertThat(Arrays.deepEquals(read.toArray(), frames.toArray())).as("the same frames").isTrue();
  }

  /** The frames that a reader gives, each encoded again from what it says of itself. */
  private static List<byte[]> read(byte[] stream, int largestChunk, Random random) {
    try (Arena arena = Arena.ofConfined()) {
      ChunkedLane lane = new ChunkedLane(stream, largestChunk, random);
      FrameReader reader = new FrameReader(arena, lane);
      List<byte[]> frames = new ArrayList<>();
      do {
        reader.fill();
        for (CallFrame frame = reader.next(); frame != null; frame = reader.next()) {
          frame.begin(0);
          byte[] body = Bytes.at(frame.nextTail(0), frame.length() - CallFrame.HEADER_BYTES);
          frames.add(Bytes.frame(frame.call(), frame.isAwaited() ? 1 : 0, frame.sequence(), body));
        }
      } while (lane.taken < stream.length);
      assertThat(reader.position()).isEqualTo(frames.stream().mapToLong(f -> f.length).sum());
      return frames;
    }
  }

  private static final class ChunkedLane implements Lane {
    private final byte[] stream;
    private final int largestChunk;
    private final Random random;
    private long buffer;
    private long elsewhere;
    private int taken;

    ChunkedLane(byte[] stream, int largestChunk, Random random) {
      this.stream = stream;
      this.largestChunk = largestChunk;
      this.random = random;
    }

    @Override
    public int read(long address, int capacity) {
      buffer = buffer == 0 ? address : buffer;
      // A socket cannot tell a read of nothing from its end.
      boolean inBuffer = address >= buffer && address + capacity <= buffer + CallFrame.MAX_BYTES;
      boolean inPlace = address >= elsewhere && address + capacity <= elsewhere + 500_000;
      if (capacity <= 0 || !(inBuffer || inPlace)) {
        throw new AssertionError("a read of " + capacity + " bytes at " + (address - buffer));
      }
      int chunk = random.nextInt(4) == 0 ? 0 : 1 + random.nextInt(largestChunk);
      int count = Math.min(chunk, Math.min(capacity, stream.length - taken));
      for (int index = 0; index < count; index++) {
        Native.putByte(address + index, stream[taken++]);
      }
      return count;
    }

    @Override
    public void awaitReadable(long timeoutNs) {
      throw new AssertionError("a reader never waits");
    }

    @Override
    public void write(long first, int firstLength, long second, int secondLength) {
      throw new AssertionError("a reader never writes");
    }

    @Override
    public void close() {
      throw new AssertionError("a reader never closes its lane");
    }
  }
}
