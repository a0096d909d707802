package dev.yonder.journal.s3;

import org.springframework.boot.context.properties.bind.DefaultValue;

/**
 * Where the journals are. An empty endpoint is Amazon's, and empty keys leave the credentials to
 * the SDK's default chain.
 */
public record S3Settings(
    @DefaultValue("") String bucket,
    @DefaultValue("journals/") String prefix,
    @DefaultValue("") String endpoint,
    @DefaultValue("us-east-1") String region,
    @DefaultValue("") String accessKey,
    @DefaultValue("") String secretKey) {

  public S3Settings {
    if (bucket.isEmpty()) {
      throw new IllegalArgumentException("set s3.bucket");
    }
    if (!prefix.matches("([\\w-]+/)+")) {
      throw new IllegalArgumentException("s3.prefix must be like journals/, not '" + prefix + "'");
    }
    if (!endpoint.matches("|https?://[\\w.\\-:\\[\\]]+/?")) {
      throw new IllegalArgumentException("s3.endpoint must be like https://HOST:PORT");
    }
    if (accessKey.isEmpty() != secretKey.isEmpty()) {
      throw new IllegalArgumentException("set both s3.access-key and s3.secret-key, or neither");
    }
  }

  /** Leaves out the keys. */
  @Override
  public String toString() {
    return "s3://" + bucket + "/" + prefix;
  }
}
