package dev.yonder.sdk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ServerAddressTest {
  @ParameterizedTest
  @CsvSource({
    "localhost, localhost, 14833",
    "127.0.0.1:9, 127.0.0.1, 9",
    "[::1], ::1, 14833",
    "[::1]:65535, ::1, 65535"
  })
  void readsAHostWithOrWithoutAPort(String text, String host, int port) {
    ServerAddress address = ServerAddress.parse(text);

    assertThat(address).isEqualTo(new ServerAddress(host, port));
    assertThat(ServerAddress.parse(address.toString())).isEqualTo(address);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        ":1",
        "a:",
        "a:b",
        "a:0",
        "a:65536",
        "a:99999999999",
        "::1",
        "http://a",
        "a b"
      })
  void refusesAnythingElse(String text) {
    assertThatIllegalArgumentException().isThrownBy(() -> ServerAddress.parse(text));
  }

  @Test
  void commasOrSpacesDivideAList() {
    assertThat(ServerAddress.parseAll(" a:1, [::1]:14833 b,\r\n"))
        .containsExactly(
            new ServerAddress("a", 1),
            new ServerAddress("::1", 14833),
            new ServerAddress("b", 14833));
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ServerAddress.parseAll(" , "))
        .withMessageContaining("no server");
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ServerAddress.parseAll("gpus 14833"))
        .withMessageContaining("HOST:14833");
  }
}
