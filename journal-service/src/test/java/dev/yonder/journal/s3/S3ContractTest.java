package dev.yonder.journal.s3;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import dev.yonder.journal.JournalContract;
import dev.yonder.journal.RunningJournal;
import dev.yonder.journal.s3.Bucket.Fetched;
import dev.yonder.journal.s3.Bucket.Listed;
import dev.yonder.journal.store.Space;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.S3Client;

/** Two replicas share one bucket, and each takeover goes to the other one. */
class S3ContractTest extends JournalContract {
  private static final String BUCKET = "journals";

  @TempDir private static Path folder;
  private S3Server server;
  private Bucket bucket;
  private RunningJournal replica;

  @Override
  protected List<String> newStore() throws Exception {
    server = S3Server.start(folder);
    createBucket();
    bucket = new Bucket(settings(BUCKET, "journals/"));
    List<String> settings =
        List.of(
            "s3.bucket=" + BUCKET,
            "s3.endpoint=" + server.endpoint(),
            "s3.region=us-east-1",
            "s3.access-key=" + S3Server.ACCESS_KEY,
            "s3.secret-key=" + S3Server.SECRET_KEY);
    replica = new RunningJournal(settings);
    return settings;
  }

  @Override
  protected void dropStore() {
    if (replica != null) {
      replica.close();
      bucket.close();
    }
    if (server != null) {
      server.stop().run();
    }
  }

  @Override
  protected RunningJournal anotherReplica() {
    return replica;
  }

  @Override
  protected void damageRecordAndChunk() throws Exception {
    for (Listed object : objects()) {
      Fetched stored = bucket.get(object.name()).orElseThrow();
      ByteBuffer bytes = stored.bytes();
      bytes.put(bytes.limit() - 1, (byte) ~bytes.get(bytes.limit() - 1));
      assertThat(bucket.replace(object.name(), stored.version(), bytes)).isTrue();
    }
  }

  @Override
  protected long bytesStoredForClient() throws IOException {
    return objects().stream().mapToLong(Listed::bytes).sum();
  }

  @Test
  void onlyTombstonesExpire() throws Exception {
    try (Bucket apart = new Bucket(settings(BUCKET, "apart/"))) {
      Heads heads = new Heads(apart);
      heads.change("live", heads.read("live"), head -> head.openedBy(1));
      heads.markDeleted("gone");
      heads.dropTombstonesBefore(Instant.EPOCH);
      assertThat(heads.read("gone").head().isDeleted()).isTrue();
      heads.dropTombstonesBefore(Instant.MAX);
      assertThat(apart.list("")).extracting(Listed::name).containsExactly("heads/live");
    }
  }

  @Test
  void wrongCredentialsStopTheStartAndNameTheBucket() {
    S3Settings wrong =
        new S3Settings(
            BUCKET, "journals/", server.endpoint(), "us-east-1", S3Server.ACCESS_KEY, "wrong");
    assertThatIOException()
        .isThrownBy(() -> S3Store.open(wrong, new Space(1), InstantSource.system()))
        .withMessageContainingAll("s3://journals/journals/", "403");
  }

  private List<Listed> objects() throws IOException {
    return bucket.list(ClientObjects.ALL + client + "/");
  }

  private S3Settings settings(String name, String prefix) {
    return new S3Settings(
        name, prefix, server.endpoint(), "us-east-1", S3Server.ACCESS_KEY, S3Server.SECRET_KEY);
  }

  /** Waits until the server takes writes. */
  private void createBucket() throws InterruptedException {
    try (S3Client s3 = Bucket.connect(settings(BUCKET, "journals/"))) {
      for (int attempt = 0; ; attempt++) {
        try {
          if (s3.listBuckets().buckets().isEmpty()) {
            s3.createBucket(request -> request.bucket(BUCKET));
          }
          s3.putObject(request -> request.bucket(BUCKET).key("up"), RequestBody.fromString("up"));
          return;
        } catch (SdkException e) {
          if (attempt == 200) {
            throw e;
          }
          Thread.sleep(250);
        }
      }
    }
  }
}
