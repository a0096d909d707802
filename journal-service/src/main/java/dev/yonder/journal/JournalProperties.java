package dev.yonder.journal;

import dev.yonder.journal.s3.S3Settings;
import dev.yonder.protocol.service.BearerTokens;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.util.unit.DataSize;

/** The settings. docs/journal.md describes them, and yonder-journal.properties has defaults. */
@ConfigurationProperties("yonder.journal")
record JournalProperties(
    @DefaultValue("") String token,
    @DefaultValue("") String dataDir,
    boolean sync,
    DataSize keepFree,
    @Nullable DataSize maxBytes,
    @Nullable S3Settings s3,
    @DefaultValue("") String readyFile) {

  JournalProperties {
    if (!BearerTokens.isWellFormed(token)) {
      throw new IllegalArgumentException(
          "set YONDER_JOURNAL_TOKEN to the gateway's node token (printable ASCII, with no spaces)");
    }
    if (dataDir.isEmpty() == (s3 == null)) {
      throw new IllegalArgumentException("choose one store: set either data-dir or s3.bucket");
    }
    if (maxBytes != null && maxBytes.toBytes() <= 0) {
      throw new IllegalArgumentException("max-bytes must be positive, not " + maxBytes);
    }
    if (keepFree.isNegative()) {
      throw new IllegalArgumentException("keep-free must be 0 or more, not " + keepFree);
    }
  }

  long limitBytes() {
    return maxBytes == null ? Long.MAX_VALUE : maxBytes.toBytes();
  }

  /** Leaves out the token. */
  @Override
  public String toString() {
    return "JournalProperties[" + (s3 == null ? dataDir : s3) + "]";
  }
}
