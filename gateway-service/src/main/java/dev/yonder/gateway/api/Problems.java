package dev.yonder.gateway.api;

import dev.yonder.protocol.handshake.PeerText;
import io.grpc.StatusException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.http.HttpStatusCode;
import org.springframework.http.ProblemDetail;
import org.springframework.http.ResponseEntity;
import org.springframework.http.converter.HttpMessageNotReadableException;
import org.springframework.web.bind.annotation.ExceptionHandler;
import org.springframework.web.bind.annotation.RestControllerAdvice;
import org.springframework.web.context.request.WebRequest;
import org.springframework.web.servlet.mvc.method.annotation.ResponseEntityExceptionHandler;
import tools.jackson.core.JacksonException;

/** Makes every error an RFC 9457 problem, the unexpected ones too. */
@RestControllerAdvice
final class Problems extends ResponseEntityExceptionHandler {
  private static final Logger log = LoggerFactory.getLogger(Problems.class);

  private static final int DETAIL_CHARACTERS = 300;

  @ExceptionHandler
  ProblemDetail refused(StatusException refusal) {
    HttpStatus status =
        switch (refusal.getStatus().getCode()) {
          case INVALID_ARGUMENT -> HttpStatus.BAD_REQUEST;
          case PERMISSION_DENIED -> HttpStatus.FORBIDDEN;
          case NOT_FOUND -> HttpStatus.NOT_FOUND;
          case FAILED_PRECONDITION -> HttpStatus.CONFLICT;
          default -> HttpStatus.SERVICE_UNAVAILABLE;
        };
    return ProblemDetail.forStatusAndDetail(status, refusal.getStatus().getDescription());
  }

  /** Spring's own answer does not say what is wrong with the body. */
  @Override
  protected ResponseEntity<Object> handleHttpMessageNotReadable(
      HttpMessageNotReadableException failure,
      HttpHeaders headers,
      HttpStatusCode status,
      WebRequest request) {
    String detail =
        failure.getCause() instanceof JacksonException cause
            ? PeerText.oneLine(cause.getOriginalMessage(), DETAIL_CHARACTERS)
            : "the request needs a JSON body";
    return ResponseEntity.status(status).body(ProblemDetail.forStatusAndDetail(status, detail));
  }

  @ExceptionHandler
  ProblemDetail unexpected(RuntimeException failure) {
    log.error("an HTTP request failed", failure);
    return ProblemDetail.forStatusAndDetail(
        HttpStatus.INTERNAL_SERVER_ERROR, "The gateway failed; its log has the cause.");
  }
}
