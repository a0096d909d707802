package dev.yonder.protocol.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class DurationsTest {
  @ParameterizedTest
  @CsvSource({
    "90, 1m30s",
    "0, 0s",
    "1h30m, 1h30m",
    "' 1.5 Hours ', 1h30m",
    "2 min 5 s, 2m5s",
    "2w, 14d",
    "250ms, 250ms"
  })
  void readsWhatPeopleType(String text, String plain) {
    assertThat(Durations.format(Durations.parse("--wait", text))).isEqualTo(plain);
  }

  @ParameterizedTest
  @CsvSource({
    "'', such as",
    "-1s, such as",
    "1h30, such as",
    "soon, such as",
    "'1,5h', such as",
    "3M, ambiguous",
    "999999999999w, at most"
  })
  void namesTheSettingAndTheValueThatItRefuses(String text, String why) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Durations.parse("--wait", text))
        .withMessageContainingAll("--wait", "'" + text + "'", why);
  }
}
