package dev.yonder.gateway.database;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.ZoneOffset;
import java.util.function.Supplier;
import org.flywaydb.core.Flyway;
import org.h2.mvstore.DataUtils;
import org.h2.mvstore.MVStore;
import org.h2.mvstore.MVStoreException;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.support.JdbcTransactionManager;
import org.springframework.transaction.support.TransactionTemplate;

/** A database at the newest version of the schema. Thread-safe. */
public final class Database implements AutoCloseable {
  private static final int CONNECTIONS = 8;
  private static final long CONNECTION_TIMEOUT_MS = 2000;

  private final HikariDataSource connections;
  private final JdbcClient client;
  private final TransactionTemplate transactions;

  private Database(HikariDataSource connections) {
    this.connections = connections;
    this.client = JdbcClient.create(connections);
    this.transactions = new TransactionTemplate(new JdbcTransactionManager(connections));
  }

  /** The embedded database in this folder, which is made if need be. */
  public static Database inFolder(Path folder) throws IOException {
    Path absolute = folder.toAbsolutePath();
    if (absolute.toString().contains(";")) {
      throw new IllegalArgumentException("data-dir cannot have ';' in its path: " + absolute);
    }
    try {
      Files.createDirectories(
          absolute,
          PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    } catch (IOException e) {
      throw new IOException("cannot make the data-dir " + absolute + " (" + e + ")", e);
    }
    findLastCommit(absolute.resolve("gateway.mv.db"));
    // H2 would delay its writes, and a killed gateway would forget leases that it had granted.
    return open(
        "jdbc:h2:file:" + absolute.resolve("gateway") + ";WRITE_DELAY=0;DB_CLOSE_ON_EXIT=FALSE");
  }

  /**
   * After a kill, H2's usual recovery can settle on an old commit once the file's space has been
   * reused. Its recovery mode reads the whole file, and closing then records what it found.
   */
  private static void findLastCommit(Path file) throws IOException {
    if (!Files.exists(file)) {
      return;
    }
    try {
      new MVStore.Builder()
          .fileName(file.toString())
          .recoveryMode()
          .autoCommitDisabled()
          .open()
          .close();
    } catch (MVStoreException e) {
      // The connection says so if another gateway has the file.
      if (e.getErrorCode() != DataUtils.ERROR_FILE_LOCKED) {
        throw new IOException("cannot read the database " + file + ": " + e.getMessage(), e);
      }
    }
  }

  public static Database open(String jdbcUrl) {
    HikariConfig config = new HikariConfig();
    config.setJdbcUrl(jdbcUrl);
    config.setMaximumPoolSize(CONNECTIONS);
    config.setConnectionTimeout(CONNECTION_TIMEOUT_MS);
    HikariDataSource connections = new HikariDataSource(config);
    try {
      Flyway.configure().dataSource(connections).locations("classpath:db/gateway").load().migrate();
    } catch (RuntimeException e) {
      connections.close();
      throw e;
    }
    return new Database(connections);
  }

  /** An instant, in the form that JDBC takes. */
  public static OffsetDateTime timestamp(Instant instant) {
    return instant.atOffset(ZoneOffset.UTC);
  }

  /** A statement, which joins the calling thread's transaction if it has one. */
  public JdbcClient.StatementSpec sql(String statement) {
    return client.sql(statement);
  }

  public <T> T inTransaction(Supplier<T> work) {
    return transactions.execute(_ -> work.get());
  }

  public void atomically(Runnable work) {
    transactions.executeWithoutResult(_ -> work.run());
  }

  @Override
  public void close() {
    connections.close();
  }
}
