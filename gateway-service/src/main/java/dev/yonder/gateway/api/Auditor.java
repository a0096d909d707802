package dev.yonder.gateway.api;

import dev.yonder.gateway.tenant.Audit;
import dev.yonder.gateway.tenant.Credential;
import io.grpc.Status;
import io.grpc.StatusException;
import java.util.function.Function;

/** Checks a caller's rights, and logs each change and each denial. Thread-safe. */
final class Auditor {
  private final Audit audit;

  Auditor(Audit audit) {
    this.audit = audit;
  }

  <T> T change(Credential caller, String action, String subject, Work<T> work)
      throws StatusException {
    return change(caller, action, subject, work, _ -> subject);
  }

  /** If it is done, the log takes its subject from the result. */
  <T> T change(
      Credential caller,
      String action,
      String subject,
      Work<T> work,
      Function<T, String> exactSubject)
      throws StatusException {
    try {
      T result = work.perform();
      audit.note(caller, action, exactSubject.apply(result), Audit.DONE);
      return result;
    } catch (StatusException e) {
      audit.note(caller, action, subject, "failed: " + e.getStatus().getDescription());
      throw e;
    }
  }

  void requireAdmin(Credential caller, String action, String subject) throws StatusException {
    if (!caller.admin()) {
      audit.note(caller, action, subject, "denied");
      throw Status.PERMISSION_DENIED
          .withDescription(
              "that needs an admin's token, and this is %s's, of tenant %s"
                  .formatted(caller.user(), caller.tenant()))
          .asException();
    }
  }
}
