package dev.yonder.gateway.api;

import dev.yonder.gateway.tenant.Authenticator;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** The parts of the users' APIs. Everything under /api needs a user's token. */
@Configuration(proxyBeanMethods = false)
@Import({
  AdministrationActions.class,
  AdministrationController.class,
  AdministrationService.class,
  Auditor.class,
  ClusterActions.class,
  ClusterController.class,
  ClusterService.class,
  ClusterView.class,
  GrpcAuthentication.class,
  Problems.class
})
public final class ApiConfiguration implements WebMvcConfigurer {
  private final Authenticator authenticator;

  ApiConfiguration(Authenticator authenticator) {
    this.authenticator = authenticator;
  }

  @Override
  public void addInterceptors(InterceptorRegistry registry) {
    registry.addInterceptor(new HttpAuthentication(authenticator)).addPathPatterns("/api/**");
  }
}
