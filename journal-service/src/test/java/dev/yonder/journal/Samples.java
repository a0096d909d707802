package dev.yonder.journal;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatExceptionOfType;

import dev.yonder.protocol.journal.JournalException;
import java.nio.ByteBuffer;
import java.util.Random;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;

/** What the journal's tests write, and how they expect a refusal. */
public final class Samples {
  private Samples() {}

  /** The same bytes for the same seed. */
  public static ByteBuffer bytes(long seed, int length) {
    byte[] bytes = new byte[length];
    new Random(seed).nextBytes(bytes);
    return ByteBuffer.wrap(bytes);
  }

  public static ByteBuffer bytes(long seed) {
    return bytes(seed, 100);
  }

  public static void assertRefused(JournalException.Kind kind, String why, ThrowingCallable call) {
    assertThatExceptionOfType(JournalException.class)
        .isThrownBy(call)
        .withMessageContaining(why)
        .satisfies(refusal -> assertThat(refusal.kind()).isEqualTo(kind));
  }
}
