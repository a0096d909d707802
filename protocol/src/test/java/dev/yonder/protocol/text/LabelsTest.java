package dev.yonder.protocol.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LabelsTest {
  @Test
  void allowsSpacesAndATrailingComma() {
    assertThat(Labels.parse("labels", " zone = east, rack=7,")).hasToString("rack=7,zone=east");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      value = {"zone | not 'zone'", "a=1 b=2 | not 'a=1 b=2'", "a=1,a=2 | a is both 1 and 2"})
  void namesWhatItRefuses(String text, String why) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Labels.parse("--label", text))
        .withMessageContainingAll("--label", why);
  }
}
