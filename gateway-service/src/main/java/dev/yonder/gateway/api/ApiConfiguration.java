package dev.yonder.gateway.api;

import dev.yonder.gateway.tenant.Tokens;
import org.springframework.context.annotation.Configuration;
import org.springframework.context.annotation.Import;
import org.springframework.web.servlet.config.annotation.InterceptorRegistry;
import org.springframework.web.servlet.config.annotation.WebMvcConfigurer;

/** The parts of the users' APIs. Everything under /api needs a tenant's token. */
@Configuration(proxyBeanMethods = false)
@Import({
  ClusterController.class,
  ClusterService.class,
  ClusterView.class,
  GrpcAuthentication.class,
  Problems.class
})
public final class ApiConfiguration implements WebMvcConfigurer {
  private final Tokens tokens;

  ApiConfiguration(Tokens tokens) {
    this.tokens = tokens;
  }

  @Override
  public void addInterceptors(InterceptorRegistry registry) {
    registry.addInterceptor(new HttpAuthentication(tokens)).addPathPatterns("/api/**");
  }
}
