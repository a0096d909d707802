package dev.yonder.api.table;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.yonder.api.table.Argument.Role;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class CallTableTest {
  @Test
  void readsEveryPartOfARow() {
    Row row =
        CallTable.parse("cuAsk_v2 3020 cached @7 (out u64 size, module module, bytes<32> how) ptsz")
            .rows()
            .getFirst();

    assertThat(row.baseName()).isEqualTo("cuAsk");
    assertThat(row.since()).isEqualTo(3020);
    assertThat(row.mode()).isEqualTo(Mode.CACHED);
    assertThat(row.number()).isEqualTo(7);
    assertThat(row.perThreadName()).contains("cuAsk_v2_ptsz");
    assertThat(row.results()).containsExactly(new Argument(Role.OUT, Type.U64, "", "size"));
    assertThat(row.sent())
        .containsExactly(
            new Argument(Role.IN, Type.MODULE, "", "module"),
            new Argument(Role.IN, Type.BYTES, "32", "how"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          cuA local ()                              | cannot read
          cuA 2000 local (u32)                      | cannot read "u32"
          cuA 2000 soon ()                          | SOON
          cuA 2000 local (u128 wide)                | U128
          cuA 2000 local () quickly                 | the option quickly is unknown
          cuA 2000 local                            | it needs a list of arguments
          cuA 2000 posted ()                        | it needs a call number
          yoA - frame @1 ()                         | a frame needs a worker= handler
          cuA 2000 posted @1 (ptr<void> data)       | data cannot travel in a frame
          cuA 2000 posted @1 (range<8> target)      | target needs a hand-written client
          cuA 2000 posted @1 (out u32 count)        | a posted call cannot return count
          cuA 2000 setting @1 (u32 size)            | marks its value
          cuA 2000 awaited @1 (value u32 size)      | marks its value
          """)
  void aRefusalNamesTheLineAndTheCause(String row, String cause) {
    String prefix = "line 3 (" + row + "): ";
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CallTable.parse("# A comment\n\n" + row))
        .withMessageStartingWith(prefix)
        .satisfies(e -> assertThat(e.getMessage().substring(prefix.length())).contains(cause));
  }

  @Test
  void refusesARepeatedNameOrNumber() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CallTable.parse("cuA 2000 local ()\ncuA 3000 local ()"))
        .withMessage("cuA has two rows");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> CallTable.parse("cuA 2000 posted @4 ()\ncuB 2000 posted @4 ()"))
        .withMessage("cuB repeats call number 4");
  }

  @Test
  void anAliasWithNoRowForItsTargetNamesIt() {
    CallTable table = CallTable.parse("cuA 2000 alias=cuB");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> table.resolve(table.rows().getFirst()))
        .withMessageContaining("cuB");
  }

  @Test
  void everyAliasLeadsStraightToACall() {
    for (CallTable table : List.of(CallTable.driver(), CallTable.nvml())) {
      assertThat(table.rows()).map(row -> table.resolve(row).mode()).doesNotContain(Mode.ALIAS);
    }
  }

  @Test
  void everyCallNumberFitsAFrameHeader() {
    assertThat(CallTable.driver().frames()).isNotEmpty().allMatch(row -> row.number() <= 0xffff);
  }
}
