package dev.yonder.gateway.api;

import static dev.yonder.gateway.api.GrpcAuthentication.caller;
import static dev.yonder.gateway.api.Work.answer;

import dev.yonder.protocol.v1.AdministrationGrpc;
import dev.yonder.protocol.v1.CreateTokenRequest;
import dev.yonder.protocol.v1.CreatedToken;
import dev.yonder.protocol.v1.ListTenantsRequest;
import dev.yonder.protocol.v1.ListTenantsResponse;
import dev.yonder.protocol.v1.ListTokensRequest;
import dev.yonder.protocol.v1.ListTokensResponse;
import dev.yonder.protocol.v1.ReadAuditRequest;
import dev.yonder.protocol.v1.ReadAuditResponse;
import dev.yonder.protocol.v1.RevokeTokenRequest;
import dev.yonder.protocol.v1.TenantInfo;
import dev.yonder.protocol.v1.TokenInfo;
import io.grpc.stub.StreamObserver;
import org.springframework.grpc.server.service.GrpcService;

/** The admins' gRPC API. Thread-safe. */
@GrpcService(interceptors = GrpcAuthentication.class)
final class AdministrationService extends AdministrationGrpc.AdministrationImplBase {
  private final AdministrationActions actions;

  AdministrationService(AdministrationActions actions) {
    this.actions = actions;
  }

  @Override
  public void saveTenant(TenantInfo request, StreamObserver<TenantInfo> response) {
    answer(response, () -> actions.saveTenant(caller(), request));
  }

  @Override
  public void listTenants(
      ListTenantsRequest request, StreamObserver<ListTenantsResponse> response) {
    answer(
        response,
        () -> ListTenantsResponse.newBuilder().addAllTenants(actions.tenants(caller())).build());
  }

  @Override
  public void createToken(CreateTokenRequest request, StreamObserver<CreatedToken> response) {
    answer(response, () -> actions.createToken(caller(), request));
  }

  @Override
  public void listTokens(ListTokensRequest request, StreamObserver<ListTokensResponse> response) {
    answer(
        response,
        () ->
            ListTokensResponse.newBuilder()
                .addAllTokens(actions.tokens(caller(), request.getTenant()))
                .build());
  }

  @Override
  public void revokeToken(RevokeTokenRequest request, StreamObserver<TokenInfo> response) {
    answer(response, () -> actions.revokeToken(caller(), request.getId()));
  }

  @Override
  public void readAudit(ReadAuditRequest request, StreamObserver<ReadAuditResponse> response) {
    answer(
        response,
        () ->
            ReadAuditResponse.newBuilder().addAllEntries(actions.audit(caller(), request)).build());
  }
}
