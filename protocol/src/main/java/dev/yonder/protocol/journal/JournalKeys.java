package dev.yonder.protocol.journal;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.security.GeneralSecurityException;
import java.util.HexFormat;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;

/** The secret that lets a worker reach one client's journal, and no other. Thread-safe. */
public final class JournalKeys {
  private static final String ALGORITHM = "HmacSHA256";

  private JournalKeys() {}

  public static String of(String nodeToken, String clientId) {
    try {
      Mac mac = Mac.getInstance(ALGORITHM);
      mac.init(new SecretKeySpec(nodeToken.getBytes(UTF_8), ALGORITHM));
      return HexFormat.of().formatHex(mac.doFinal(("journal:" + clientId).getBytes(UTF_8)));
    } catch (GeneralSecurityException e) {
      throw new IllegalStateException("this Java runtime has no " + ALGORITHM, e);
    }
  }
}
