package dev.yonder.gateway.api;

import dev.yonder.gateway.tenant.Authenticator;
import dev.yonder.protocol.handshake.RefusalCode;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.service.BearerTokens;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.ErrorResponseException;
import org.springframework.web.servlet.HandlerInterceptor;

/** Lets a request through only with a user's token and within the limits, and notes whose it is. */
final class HttpAuthentication implements HandlerInterceptor {
  static final String CALLER = "yonder.caller";

  private static final int MOST_BODY_BYTES = 65536;

  private final Authenticator authenticator;

  HttpAuthentication(Authenticator authenticator) {
    this.authenticator = authenticator;
  }

  @Override
  public boolean preHandle(
      HttpServletRequest request, HttpServletResponse response, Object handler) {
    String token =
        BearerTokens.fromHeader(request.getHeader(HttpHeaders.AUTHORIZATION))
            .orElseThrow(
                () ->
                    refusal(
                        HttpStatus.UNAUTHORIZED, "send the header 'Authorization: Bearer TOKEN'"));
    try {
      request.setAttribute(CALLER, authenticator.admit(token));
    } catch (RefusedException e) {
      throw refusal(
          e.code() == RefusalCode.UNAUTHENTICATED
              ? HttpStatus.UNAUTHORIZED
              : HttpStatus.TOO_MANY_REQUESTS,
          e.reason());
    }
    if (request.getHeader(HttpHeaders.TRANSFER_ENCODING) != null) {
      throw refusal(HttpStatus.LENGTH_REQUIRED, "send the body with a Content-Length");
    }
    if (request.getContentLengthLong() > MOST_BODY_BYTES) {
      throw refusal(
          HttpStatus.CONTENT_TOO_LARGE,
          "the body has %d bytes, and the limit is %d"
              .formatted(request.getContentLengthLong(), MOST_BODY_BYTES));
    }
    return true;
  }

  private static ErrorResponseException refusal(HttpStatus status, String detail) {
    ErrorResponseException refusal = new ErrorResponseException(status);
    refusal.setDetail(detail);
    if (status == HttpStatus.UNAUTHORIZED) {
      refusal.getHeaders().set(HttpHeaders.WWW_AUTHENTICATE, "Bearer");
    } else if (status == HttpStatus.TOO_MANY_REQUESTS) {
      refusal.getHeaders().set(HttpHeaders.RETRY_AFTER, "1");
    }
    return refusal;
  }
}
