package dev.yonder.simulator.interpreter;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.simulator.interpreter.PrintBuffer.Channel;
import dev.yonder.simulator.memory.AddressSpace;
import dev.yonder.simulator.memory.Capacity;
import dev.yonder.simulator.memory.ModuleMemory;
import dev.yonder.simulator.ptx.Parser;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PrintingTest {
  @AutoClose private final Capacity capacity = new Capacity(64 << 20);

  private final List<String> written = new ArrayList<>();
  private final PrintBuffer output =
      new PrintBuffer((channel, bytes) -> written.add(channel + " " + new String(bytes, UTF_8)));

  @ParameterizedTest
  @CsvSource(
      delimiterString = "=>",
      textBlock =
          """
          é 100%% $1 %y %    =>                                           => é 100% $1 %y %
          %d %u %#06x %c     => s32 0 -1; s32 4 -1; s32 8 255; s32 12 65  => -1 4294967295 0x00ff A
          %hd %lld           => s32 0 65535; s64 8 -5000000000            => -1 -5000000000
          %d %.2f %e         => s32 0 1; f64 8 2.5; f64 16 1.0            => 1 2.50 1.000000e+00
          [%*d] [%.*s]       => s32 0 -3; s32 4 7; s32 8 2; u64 16 word   => [7  ] [wo]
          %6s %s %p          => u64 0 word; u64 8 0; u64 16 4096          => '  word (null) 0x1000'
          """)
  void formatsAsCDoes(String format, String arguments, String expected) {
    print(format, arguments == null ? "" : arguments);

    assertThat(written).isEmpty();
    output.flush();
    output.flush();
    assertThat(written).containsExactly("STDOUT " + expected);
  }

  @Test
  void aStringThatIsNowhereIsAFault() {
    assertThatThrownBy(() -> print("%s", "u64 0 8")).hasMessageContaining("illegal read");
  }

  @Test
  void theOldestMessagesAreLostWhenTheBufferOverflows() {
    output.add(Channel.STDOUT, "first".getBytes(UTF_8));
    output.add(Channel.STDOUT, new byte[PrintBuffer.CAPACITY_BYTES - 5]);
    output.add(Channel.STDERR, "last".getBytes(UTF_8));

    output.flush();

    assertThat(written).hasSize(2).endsWith("STDERR last");
  }

  /** Each argument is a type, an offset and a value, which may be the address of "word". */
  private void print(String format, String arguments) {
    byte[] bytes = (format + "\0").getBytes(UTF_8);
    String source =
        """
        .version 9.0
        .target sm_75
        .address_size 64
        .extern .func (.param .b32 count) vprintf(.param .b64 format, .param .b64 arguments);
        .global .b8 format[%d] = {%s};
        .global .b8 text[5] = {119, 111, 114, 100, 0};
        .entry k() {
          .reg .b64 a, word; .local .align 8 .b8 list[32];
          .param .b64 p0; .param .b64 p1; .param .b32 count;
          mov.u64 word, text;
          %s
          mov.u64 a, format; st.param.b64 [p0], a;
          mov.u64 a, list; cvta.local.u64 a, a; st.param.b64 [p1], a;
          call (count), vprintf, (p0, p1);
        }
        """
            .formatted(
                bytes.length,
                IntStream.range(0, bytes.length)
                    .mapToObj(i -> Integer.toString(bytes[i] & 0xff))
                    .collect(joining(", ")),
                arguments.replaceAll("(\\w+) (\\d+) ([^;]+);?", "st.local.$1 [list+$2], $3;"));
    AddressSpace space = new AddressSpace();
    Program program = Program.load(Parser.parse(source), new ModuleMemory(space, capacity));
    Dimensions one = new Dimensions(1, 1, 1);
    new Launch(program.kernels().getFirst(), one, one, 0, MemorySegment.NULL)
        .run(space, output, () -> false);
  }
}
