package dev.yonder.simulator;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.lang.foreign.ValueLayout.JAVA_DOUBLE;
import static java.lang.foreign.ValueLayout.JAVA_FLOAT;
import static java.lang.foreign.ValueLayout.JAVA_INT;
import static java.lang.foreign.ValueLayout.JAVA_LONG;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import java.lang.foreign.MemorySegment;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.ValueSource;

/** The kernels of kernels.cu, against the same computations in Java. */
@ParameterizedClass
@ValueSource(strings = {"-O3 -lineinfo", "-O0 -G"})
class CompiledKernelsTest {
  @AutoClose private final Cuda cuda = new Cuda();
  private final Random random = new Random(75);
  @Parameter private String optimisation;
  private long module;

  @BeforeEach
  void load() {
    module =
        cuda.module(cuda.image(Nvcc.bytes("kernels.cu", "-arch=compute_75 -ptx " + optimisation)));
  }

  @Test
  void aMillionThreadsComputeSaxpyAcrossSeveralMappings() {
    int count = 1_000_003;
    float[] x = new float[count];
    float[] expected = new float[count];
    for (int i = 0; i < count; i++) {
      x[i] = random.nextFloat();
      expected[i] = Math.fma(2.5f, x[i], x[i]);
    }
    long in = cuda.upload(MemorySegment.ofArray(x));
    long out = cuda.upload(MemorySegment.ofArray(x));
    launch("saxpy", Math.ceilDiv(count, 256), 256, count, Float.floatToIntBits(2.5f), in, out);
    assertThat(Arrays.mismatch(cuda.download(out, 4L * count).toArray(JAVA_FLOAT), expected))
        .isEqualTo(-1);
  }

  @Test
  void integerArithmeticMatchesJava() {
    long[] edges = {
      0, 1, -1, 7, Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE + 1, 1L << 32
    };
    long[] in = LongStream.concat(Arrays.stream(edges), random.longs(56)).toArray();
    long out = cuda.allocate(1 << 20);
    launch("integers", in.length, in.length, cuda.upload(MemorySegment.ofArray(in)), out);
    long[] expected =
        Arrays.stream(in)
            .flatMap(a -> Arrays.stream(in).flatMap(b -> Arrays.stream(integers(a, b))))
            .toArray();
    assertThat(cuda.download(out, 8L * expected.length).toArray(JAVA_LONG)).isEqualTo(expected);
  }

  private static long[] integers(long a, long b) {
    int x = (int) a;
    int y = (int) b;
    int divisor = (y & ~3) | 2;
    BigInteger wide = BigInteger.valueOf(a).multiply(BigInteger.valueOf(b));
    return new long[] {
      a * b + a - b,
      a / (b | 1),
      Long.remainderUnsigned(a, b | 1),
      x / divisor,
      x % divisor,
      Integer.divideUnsigned(x, 7),
      Math.multiplyHigh(a, b),
      Math.unsignedMultiplyHigh(a, b),
      wide.subtract(BigInteger.valueOf(b)).shiftRight(37).longValue(),
      (x >> y) ^ (x >>> y) ^ (a << b),
      Integer.rotateLeft(x, y),
      Long.bitCount(a) + 100L * Integer.numberOfLeadingZeros(y),
      x == 0 ? 0 : Integer.numberOfTrailingZeros(x) + 1,
      Integer.reverse(x),
      Integer.reverseBytes(x),
      (byte) x * (short) y + (x >>> 9 & 0x3F),
      Math.min(x, y) ^ (Long.compareUnsigned(a, b) > 0 ? a : b),
      x << 5 >> 20,
      Float.floatToIntBits((float) a),
      Double.doubleToLongBits(new BigInteger(Long.toUnsignedString(a)).doubleValue())
    };
  }

  @Test
  void theMathsLibraryIsAccurate() {
    double[] in = random.doubles(256).map(u -> (float) (u * 20 + 0.01)).toArray();
    in[0] = 1e10;
    int each = maths(1).length;
    long singles = cuda.allocate(1 << 20);
    long doubles = cuda.allocate(1 << 20);
    launch("maths", 1, in.length, cuda.upload(MemorySegment.ofArray(in)), singles, doubles);
    double[] expected = Arrays.stream(in).flatMap(x -> Arrays.stream(maths(x))).toArray();
    float[] narrow = cuda.download(singles, 4L * expected.length).toArray(JAVA_FLOAT);
    double[] wide = cuda.download(doubles, 8L * expected.length).toArray(JAVA_DOUBLE);
    for (int i = 0; i < expected.length; i++) {
      float single = (float) expected[i];
      String what = "function " + i % each + " of " + in[i / each];
      assertThat(narrow[i]).as(what).isCloseTo(single, within(5 * Math.ulp(single)));
      assertThat(wide[i]).as(what).isCloseTo(expected[i], within(4 * Math.ulp(expected[i])));
    }
  }

  private static double[] maths(double x) {
    return new double[] {
      Math.sqrt(x),
      1 / Math.sqrt(x),
      3 / x,
      Math.exp(-x),
      Math.log(x),
      Math.sin(x),
      Math.cos(x),
      Math.tanh(x),
      Math.pow(x, 1.5),
      Math.atan2(x, 2),
      Math.cbrt(x),
      x % 0.75,
      Math.floor(-x) + Math.ceil(x / 2) + Math.round(x),
      (double) (long) -x
    };
  }

  @Test
  void tilesInSharedMemoryMultiplyMatrices() {
    int size = 24;
    int[] a = random.ints(size * size, -9, 9).toArray();
    int[] b = random.ints(size * size, -9, 9).toArray();
    long out = cuda.allocate(4L * a.length);
    MemorySegment parameters = cuda.parameters(upload(a), upload(b), out, size);
    cuda.ok("cuLaunchKernel", kernel("multiply"), 3, 3, 1, 8, 8, 1, 0, 0, parameters, 0);
    int[] expected = new int[a.length];
    Arrays.setAll(
        expected,
        i ->
            IntStream.range(0, size)
                .map(k -> a[i / size * size + k] * b[k * size + i % size])
                .sum());
    assertThat(cuda.downloadInts(out, a.length)).isEqualTo(expected);
  }

  @Test
  void aReductionInDynamicSharedMemoryEndsInAVolatileWarp() {
    int[] in = random.ints(1024, -1000, 1000).toArray();
    long out = cuda.allocate(8);
    MemorySegment parameters = cuda.parameters(upload(in), out);
    cuda.ok("cuLaunchKernel", kernel("reduce"), 4, 1, 1, 256, 1, 1, 1024, 0, parameters, 0);
    assertThat(cuda.downloadInts(out, 2))
        .containsExactly(
            Arrays.stream(in).sum(), (int) Arrays.stream(in).filter(v -> v > 0).count());
  }

  @Test
  void warpsShuffleAndVote() {
    long out = cuda.allocate(4096);
    launch("warps", 1, 64, out);
    int[] expected =
        IntStream.range(0, 64)
            .flatMap(
                t ->
                    IntStream.of(
                        t < 32 ? 496 : 1520,
                        t % 8 >= 3 ? t - 3 : t,
                        t % 32 < 30 ? t + 2 : t,
                        t / 16 * 16 + 5,
                        0x49249249 << (t < 32 ? 0 : 1),
                        t < 32 ? 1 : 2,
                        0xF << (t % 32 / 4 * 4),
                        t % 2 == 1 ? 0xAAAAAAAA : 0))
            .toArray();
    assertThat(cuda.downloadInts(out, expected.length)).isEqualTo(expected);
  }

  @Test
  void atomicsAndASpinLockLoseNoUpdate() {
    long out = cuda.allocate(64);
    launch("atomics", 5, 100, out);
    MemorySegment totals = cuda.download(out, 48);
    assertThat(totals.asSlice(0, 28).toArray(JAVA_INT))
        .containsExactly(124_750, -499, 499, 500 % 7, 511, 0, 500);
    assertThat(totals.get(JAVA_FLOAT, 28)).isEqualTo(250f);
    assertThat(totals.get(JAVA_DOUBLE, 32)).isEqualTo(125.0);
    assertThat(totals.get(JAVA_LONG, 40)).isEqualTo(500L << 32);
  }

  @Test
  void callsRecurseTakeStructsAndGoThroughPointers() {
    long out = cuda.allocate(4096);
    MemorySegment job = cuda.arena.allocate(32, 8);
    job.set(JAVA_INT, 0, 1000);
    job.set(JAVA_DOUBLE, 8, 0.5);
    job.asSlice(16).copyFrom(MemorySegment.ofArray(new byte[] {-3, 4, 5}));
    job.set(JAVA_LONG, 24, out);
    launch("calls", 1, 12, job);
    int[] fibonacci = {0, 1, 1, 2, 3, 5, 8, 13, 21, 34, 55, 89};
    int[] expected =
        IntStream.range(0, 12)
            .flatMap(
                t -> {
                  int[] sorted =
                      IntStream.range(0, 10).map(i -> (i * 7 + t) % 11).sorted().toArray();
                  return IntStream.of(
                      t % 2 == 0 ? fibonacci[t] : 2 * t,
                      1000 + t + job.get(JAVA_BYTE, 16 + t % 3) + (t + 1) / 2,
                      sorted[t % 10],
                      t + 1);
                })
            .toArray();
    assertThat(cuda.downloadInts(out, expected.length)).isEqualTo(expected);
  }

  @Test
  void globalsStartInitialisedAndAreSharedWithTheHost() {
    MemorySegment size = cuda.longs(0);
    long table = cuda.get("cuModuleGetGlobal_v2", size, module, cuda.text("table"));
    long weights = cuda.get("cuModuleGetGlobal_v2", 0, module, cuda.text("weights"));
    cuda.ok("cuMemcpyHtoDAsync_v2", weights + 4, cuda.ints(100), 4, 0);
    launch("globals", 1, 1);
    assertThat(size.get(JAVA_LONG, 0)).isEqualTo(20);
    assertThat(cuda.downloadInts(table, 5)).containsExactly(1, -2, 3, 10 - 200 + 3, 25);
  }

  @Test
  void vectorsAreLoadedAndStoredWhole() {
    long data = upload(IntStream.range(0, 16).toArray());
    launch("vectors", 1, 4, data);
    assertThat(cuda.downloadInts(data, 16))
        .containsExactly(3, 2, 1, 0, 7, 6, 5, 4, 11, 10, 9, 8, 15, 14, 13, 12);
  }

  @Test
  void clocksAdvanceAcrossASleep() {
    long out = cuda.allocate(16);
    launch("sleeps", 1, 1, out);
    assertThat(cuda.download(out, 16).toArray(JAVA_LONG))
        .hasSize(2)
        .satisfies(
            elapsed ->
                assertThat(Arrays.stream(elapsed).min().orElseThrow())
                    .isGreaterThanOrEqualTo(5000));
  }

  @Test
  void aFailedAssertionIsNamed() {
    launch("asserts", 2, 4, 6);
    assertThat(cuda.call("cuCtxSynchronize")).isEqualTo(710);
    assertThat(cuda.diagnostics)
        .singleElement()
        .asString()
        .contains("kernels.cu", "`id() < limit` failed", "block (1,0,0), thread (2,0,0)");
  }

  private long kernel(String name) {
    return cuda.function(module, name);
  }

  private long upload(int[] values) {
    return cuda.upload(MemorySegment.ofArray(values));
  }

  private void launch(String name, int blocks, int threads, Object... arguments) {
    cuda.launch(kernel(name), blocks, threads, 0, arguments);
  }
}
