package dev.yonder.gateway.api;

import dev.yonder.gateway.tenant.Tokens;
import dev.yonder.protocol.service.BearerTokens;
import jakarta.servlet.http.HttpServletRequest;
import jakarta.servlet.http.HttpServletResponse;
import org.springframework.http.HttpHeaders;
import org.springframework.http.HttpStatus;
import org.springframework.web.ErrorResponseException;
import org.springframework.web.servlet.HandlerInterceptor;

/** Lets a request through only with a tenant's token, and notes whose it is. */
final class HttpAuthentication implements HandlerInterceptor {
  static final String TENANT = "yonder.tenant";

  private final Tokens tokens;

  HttpAuthentication(Tokens tokens) {
    this.tokens = tokens;
  }

  @Override
  public boolean preHandle(
      HttpServletRequest request, HttpServletResponse response, Object handler) {
    String token =
        BearerTokens.fromHeader(request.getHeader(HttpHeaders.AUTHORIZATION))
            .orElseThrow(() -> refusal("Send the header 'Authorization: Bearer TOKEN'."));
    String tenant =
        tokens
            .authenticate(token)
            .orElseThrow(() -> refusal("The server does not accept this token."));
    request.setAttribute(TENANT, tenant);
    return true;
  }

  private static ErrorResponseException refusal(String detail) {
    ErrorResponseException refusal = new ErrorResponseException(HttpStatus.UNAUTHORIZED);
    refusal.setDetail(detail);
    refusal.getHeaders().set(HttpHeaders.WWW_AUTHENTICATE, "Bearer");
    return refusal;
  }
}
