package dev.yonder.protocol.text;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SizesTest {
  @ParameterizedTest
  @CsvSource({
    "10G, 10240",
    "10GB, 10240",
    "10Gi, 10240",
    "' 10 GiB ', 10240",
    "0.5g, 512",
    ".5gb, 512",
    "3m, 3",
    "1048576, 1",
    "0, 0"
  })
  void readsWhatPeopleType(String text, long mebibytes) {
    assertThat(Sizes.parse("max-bytes", text)).isEqualTo(mebibytes << 20);
  }

  @ParameterizedTest
  @CsvSource({
    "10Gb, ambiguous",
    "'1,5G', ambiguous",
    "10X, such as",
    "-1G, such as",
    "0.5, such as",
    "G, such as",
    "'', such as",
    "9999P, too large"
  })
  void namesTheSettingAndTheValueThatItRefuses(String text, String why) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Sizes.parse("max-bytes", text))
        .withMessageContainingAll("max-bytes", "'" + text + "'", why);
  }
}
