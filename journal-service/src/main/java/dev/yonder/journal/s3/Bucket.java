package dev.yonder.journal.s3;

import dev.yonder.journal.store.Refusals;
import dev.yonder.protocol.journal.JournalException;
import dev.yonder.protocol.journal.JournalException.Kind;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.net.URI;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.ReadableByteChannel;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import org.springframework.core.io.buffer.DefaultDataBufferFactory;
import software.amazon.awssdk.auth.credentials.AwsBasicCredentials;
import software.amazon.awssdk.auth.credentials.StaticCredentialsProvider;
import software.amazon.awssdk.awscore.defaultsmode.DefaultsMode;
import software.amazon.awssdk.core.ResponseInputStream;
import software.amazon.awssdk.core.checksums.RequestChecksumCalculation;
import software.amazon.awssdk.core.checksums.ResponseChecksumValidation;
import software.amazon.awssdk.core.exception.SdkException;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.http.urlconnection.UrlConnectionHttpClient;
import software.amazon.awssdk.regions.Region;
import software.amazon.awssdk.services.s3.S3Client;
import software.amazon.awssdk.services.s3.S3ClientBuilder;
import software.amazon.awssdk.services.s3.model.GetObjectResponse;
import software.amazon.awssdk.services.s3.model.NoSuchKeyException;
import software.amazon.awssdk.services.s3.model.ObjectIdentifier;
import software.amazon.awssdk.services.s3.model.PutObjectRequest;
import software.amazon.awssdk.services.s3.model.S3Error;
import software.amazon.awssdk.services.s3.model.S3Exception;

/** The objects under the journals' prefix. The only class that knows the SDK. Thread-safe. */
final class Bucket implements AutoCloseable {
  record Fetched(ByteBuffer bytes, String version) {}

  record Listed(String name, long bytes, Instant modified) {}

  private static final int PRECONDITION_FAILED = 412;
  private static final int CONFLICT = 409;
  private static final int INSUFFICIENT_STORAGE = 507;
  private static final int MOST_DELETED_AT_ONCE = 1000;
  private static final int LARGEST_OBJECT_BYTES = 64 << 20;

  private final S3Client client;
  private final String bucket;
  private final String prefix;

  Bucket(S3Settings settings) {
    client = connect(settings);
    bucket = settings.bucket();
    prefix = settings.prefix();
  }

  static S3Client connect(S3Settings settings) {
    S3ClientBuilder builder =
        S3Client.builder()
            .httpClientBuilder(
                UrlConnectionHttpClient.builder()
                    .connectionTimeout(Duration.ofSeconds(3))
                    .socketTimeout(Duration.ofSeconds(15)))
            .region(Region.of(settings.region()))
            .defaultsMode(DefaultsMode.STANDARD)
            // Frames carry checksums of their own, and not every server takes the SDK's.
            .requestChecksumCalculation(RequestChecksumCalculation.WHEN_REQUIRED)
            .responseChecksumValidation(ResponseChecksumValidation.WHEN_REQUIRED)
            .serviceConfiguration(s3 -> s3.chunkedEncodingEnabled(false));
    if (!settings.endpoint().isEmpty()) {
      builder.endpointOverride(URI.create(settings.endpoint())).forcePathStyle(true);
    }
    if (!settings.accessKey().isEmpty()) {
      builder.credentialsProvider(
          StaticCredentialsProvider.create(
              AwsBasicCredentials.create(settings.accessKey(), settings.secretKey())));
    }
    return builder.build();
  }

  Optional<Fetched> get(String name) throws JournalException, IOException {
    return get(name, ByteBuffer::allocate);
  }

  Optional<Fetched> get(String name, IntFunction<ByteBuffer> room)
      throws JournalException, IOException {
    try (ResponseInputStream<GetObjectResponse> body =
        client.getObject(request -> request.bucket(bucket).key(prefix + name))) {
      long length = body.response().contentLength();
      ByteBuffer into = room.apply((int) Math.min(length, LARGEST_OBJECT_BYTES));
      if (length > into.remaining()) {
        body.abort();
        throw Refusals.damaged(name);
      }
      fill(into.limit((int) length), body, name);
      return Optional.of(new Fetched(into.flip(), body.response().eTag()));
    } catch (NoSuchKeyException e) {
      return Optional.empty();
    } catch (SdkException e) {
      throw failure("read", name, e);
    }
  }

  private static void fill(ByteBuffer into, InputStream body, String name) throws IOException {
    ReadableByteChannel channel = Channels.newChannel(body);
    while (into.hasRemaining()) {
      if (channel.read(into) < 0) {
        throw new IOException("S3 sent only part of " + name);
      }
    }
  }

  /** False if the object exists. */
  boolean create(String name, ByteBuffer... parts) throws JournalException, IOException {
    return put(name, request -> request.ifNoneMatch("*"), parts);
  }

  /** False if the object is no longer that version. */
  boolean replace(String name, String version, ByteBuffer... parts)
      throws JournalException, IOException {
    return put(name, request -> request.ifMatch(version), parts);
  }

  private boolean put(
      String name, Consumer<PutObjectRequest.Builder> condition, ByteBuffer... parts)
      throws JournalException, IOException {
    try {
      client.putObject(
          request -> condition.accept(request.bucket(bucket).key(prefix + name)),
          RequestBody.fromContentProvider(
              () -> streamOf(parts), sizeOf(parts), "application/octet-stream"));
      return true;
    } catch (S3Exception e) {
      if (e.statusCode() == PRECONDITION_FAILED) {
        return false;
      }
      String code = String.valueOf(e.awsErrorDetails().errorCode());
      if (e.statusCode() == INSUFFICIENT_STORAGE || code.contains("QuotaExceeded")) {
        throw new JournalException(Kind.FULL, "full: S3 answered " + code);
      }
      throw failure(e.statusCode() == CONFLICT ? "order two writes of" : "write", name, e);
    } catch (SdkException e) {
      throw failure("write", name, e);
    }
  }

  private static InputStream streamOf(ByteBuffer... parts) {
    return Arrays.stream(parts)
        .map(part -> DefaultDataBufferFactory.sharedInstance.wrap(part.slice()).asInputStream())
        .reduce(InputStream.nullInputStream(), SequenceInputStream::new);
  }

  static long sizeOf(ByteBuffer... parts) {
    return Arrays.stream(parts).mapToLong(ByteBuffer::remaining).sum();
  }

  List<Listed> list(String folder) throws IOException {
    try {
      return client
          .listObjectsV2Paginator(request -> request.bucket(bucket).prefix(prefix + folder))
          .contents()
          .stream()
          .filter(object -> !object.key().endsWith("/"))
          .map(
              object ->
                  new Listed(
                      object.key().substring(prefix.length()),
                      object.size(),
                      object.lastModified()))
          .toList();
    } catch (SdkException e) {
      throw failure("list", folder, e);
    }
  }

  void delete(List<String> names) throws IOException {
    for (int start = 0; start < names.size(); start += MOST_DELETED_AT_ONCE) {
      List<ObjectIdentifier> batch =
          names.subList(start, Math.min(names.size(), start + MOST_DELETED_AT_ONCE)).stream()
              .map(name -> ObjectIdentifier.builder().key(prefix + name).build())
              .toList();
      List<S3Error> errors;
      try {
        errors =
            client
                .deleteObjects(
                    request -> request.bucket(bucket).delete(all -> all.objects(batch).quiet(true)))
                .errors();
      } catch (SdkException e) {
        throw failure("delete", names.get(start), e);
      }
      if (!errors.isEmpty()) {
        S3Error first = errors.getFirst();
        throw new IOException("cannot delete %s: %s".formatted(first.key(), first.message()));
      }
    }
  }

  private IOException failure(String action, String name, SdkException cause) {
    return new IOException(
        "cannot %s s3://%s/%s%s: %s".formatted(action, bucket, prefix, name, cause.getMessage()),
        cause);
  }

  @Override
  public void close() {
    client.close();
  }
}
