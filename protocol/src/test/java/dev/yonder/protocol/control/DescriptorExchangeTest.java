package dev.yonder.protocol.control;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.yonder.protocol.control.DescriptorExchange.Item;
import java.io.IOException;
import java.lang.foreign.Arena;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class DescriptorExchangeTest {
  @AutoClose private final DescriptorExchange exchange;

  DescriptorExchangeTest() throws IOException {
    exchange = DescriptorExchange.open();
  }

  @Test
  void theKeyGetsTheSameFilesInOrder() throws IOException {
    UUID key = exchange.offer(List.of(file("first", 1), file("second", 2)));

    List<Item> items = DescriptorExchange.fetch(exchange.port(), key);

    assertThat(items).map(Item::size).containsExactly(1L, 2L);
    assertThat(nameOf(items.get(0))).contains("first");
    assertThat(nameOf(items.get(1))).contains("second");
    items.forEach(Item::close);
  }

  @Test
  void anotherKeyGetsNothing() throws IOException {
    exchange.offer(List.of(file("kept", 1)));

    assertThatIOException()
        .isThrownBy(() -> DescriptorExchange.fetch(exchange.port(), new UUID(1, 2)))
        .withMessage("there is no such offer");
  }

  @Test
  void aWithdrawnOfferIsGone() throws IOException {
    UUID key = exchange.offer(List.of(file("gone", 1)));
    exchange.withdraw(key);

    assertThatIOException().isThrownBy(() -> DescriptorExchange.fetch(exchange.port(), key));
  }

  private static Item file(String name, long size) throws IOException {
    try (Arena arena = Arena.ofConfined()) {
      return new Item(Libc.call("memfd_create", arena.allocateFrom(name).address(), 0), size);
    }
  }

  private static String nameOf(Item item) throws IOException {
    return Files.readSymbolicLink(Path.of("/proc/self/fd/" + item.descriptor())).toString();
  }
}
