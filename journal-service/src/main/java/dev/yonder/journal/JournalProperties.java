package dev.yonder.journal;

import dev.yonder.journal.s3.S3Settings;
import dev.yonder.protocol.service.BearerTokens;
import dev.yonder.protocol.text.Sizes;
import dev.yonder.protocol.text.TextFiles;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;

/** The settings. docs/journal.md describes them, and yonder-journal.properties has defaults. */
@ConfigurationProperties("yonder.journal")
record JournalProperties(
    @DefaultValue("") String token,
    @DefaultValue("") String tokenFile,
    @DefaultValue("") String dataDir,
    boolean sync,
    String keepFree,
    @DefaultValue("") String maxBytes,
    @Nullable S3Settings s3,
    @DefaultValue("") String readyFile) {

  JournalProperties {
    token = TextFiles.token("YONDER_JOURNAL_TOKEN", token, tokenFile);
    if (!BearerTokens.isWellFormed(token)) {
      throw new IllegalArgumentException(
          "set YONDER_JOURNAL_TOKEN to the gateway's node token (printable ASCII, with no spaces)");
    }
    if (dataDir.isEmpty() == (s3 == null)) {
      throw new IllegalArgumentException("choose one store: set either data-dir or s3.bucket");
    }
    if (!maxBytes.isEmpty() && Sizes.parse("max-bytes", maxBytes) == 0) {
      throw new IllegalArgumentException("max-bytes must be positive, not " + maxBytes);
    }
    Sizes.parse("keep-free", keepFree);
  }

  long keepFreeBytes() {
    return Sizes.parse("keep-free", keepFree);
  }

  long limitBytes() {
    return maxBytes.isEmpty() ? Long.MAX_VALUE : Sizes.parse("max-bytes", maxBytes);
  }

  /** Leaves out the token. */
  @Override
  public String toString() {
    return "JournalProperties[" + (s3 == null ? dataDir : s3) + "]";
  }
}
