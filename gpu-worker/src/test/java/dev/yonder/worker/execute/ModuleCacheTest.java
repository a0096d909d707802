package dev.yonder.worker.execute;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.protocol.handshake.Message;
import dev.yonder.worker.execute.ModuleCache.Name;
import java.io.IOException;
import java.lang.foreign.MemorySegment;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(60)
class ModuleCacheTest {
  private final AtomicInteger seconds = new AtomicInteger();
  @TempDir private Path folder;

  @Test
  void aTenantFindsItsOwnImagesAndNoOthers() {
    cache("red").add(image("one"));

    assertThat(find("red", "one")).contains("one");
    assertThat(find("red", "two")).isEmpty();
    assertThat(find("blue", "one")).isEmpty();
  }

  @Test
  void theImageUsedLongestAgoMakesRoomAndOtherFilesStay() throws IOException {
    cache("red").add(image("1111"));
    cache("blue").add(image("2222"));
    Path foreign = Files.writeString(folder.resolve("red/notes"), "not the cache's own");
    assertThat(find("red", "1111")).isPresent();

    cache("red").add(image("3333"));
    cache("red").add(image("over ten bytes"));

    assertThat(find("blue", "2222")).isEmpty();
    assertThat(find("red", "1111")).isPresent();
    assertThat(find("red", "3333")).isPresent();
    assertThat(find("red", "over ten bytes")).isEmpty();
    assertThat(foreign).exists();
  }

  @Test
  void aDamagedFileIsAMissUntilItIsAddedAgain() throws IOException {
    cache("red").add(image("one"));
    Files.writeString(folder.resolve("red").resolve(Name.of(image("one")).text()), "owe");
    assertThat(find("red", "one")).isEmpty();

    cache("red").add(image("one"));
    assertThat(find("red", "one")).contains("one");
  }

  @Test
  void aFolderThatCannotBeMadeOnlyCausesMisses() throws IOException {
    Files.createFile(folder.resolve("red"));
    cache("red").add(image("one"));

    assertThat(find("red", "one")).isEmpty();
  }

  @Test
  void thereIsNoCacheWithoutATenantThatCanNameAFolder() {
    Message order =
        Message.of("attach").with("modules.folder", folder.toString()).with("modules.bytes", 10);

    assertThat(ModuleCache.of(order.with("tenant", "red"))).isPresent();
    assertThat(ModuleCache.of(order.with("tenant", "../red"))).isEmpty();
    assertThat(ModuleCache.of(order)).isEmpty();
  }

  @Test
  void aJournaledImageCountsOnlyWhenItIsWhole() {
    String text = "0123456".repeat(400_000);
    JournaledImages images = new JournaledImages();
    for (long sequence : new long[] {5, 6}) {
      AtomicInteger pieces = new AtomicInteger();
      JournaledImages.write(
          sequence,
          image(text),
          frame -> {
            if (pieces.incrementAndGet() <= 2) {
              images.add(frame);
            }
          });
    }
    JournaledImages.write(6, image(text), images::add);

    assertThat(images.take(5)).isEmpty();
    assertThat(images.take(6).map(ModuleCacheTest::text)).contains(text);
  }

  private ModuleCache cache(String tenant) {
    return new ModuleCache(
        folder, tenant, 10, () -> Instant.ofEpochSecond(seconds.incrementAndGet()));
  }

  private Optional<String> find(String tenant, String text) {
    return cache(tenant).find(Name.of(image(text))).map(ModuleCacheTest::text);
  }

  private static Image image(String text) {
    Image image = new Image(text.length());
    image.bytes().copyFrom(MemorySegment.ofArray(text.getBytes(UTF_8)));
    return image;
  }

  private static String text(Image image) {
    return new String(image.bytes().toArray(JAVA_BYTE), UTF_8);
  }
}
