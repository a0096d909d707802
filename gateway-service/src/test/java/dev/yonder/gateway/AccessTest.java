package dev.yonder.gateway;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.gateway.call.RequestType;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.v1.CreateTokenRequest;
import dev.yonder.protocol.v1.CreatedToken;
import dev.yonder.protocol.v1.LeaseRequest;
import dev.yonder.protocol.v1.ListLeasesRequest;
import dev.yonder.protocol.v1.NodeRegistryGrpc;
import dev.yonder.protocol.v1.ReadAuditRequest;
import dev.yonder.protocol.v1.RevokeTokenRequest;
import dev.yonder.protocol.v1.TenantInfo;
import dev.yonder.protocol.v1.WhoAmIRequest;
import io.grpc.Server;
import io.grpc.Status;
import java.io.IOException;
import java.io.InputStream;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;
import tools.jackson.databind.JsonNode;
import tools.jackson.databind.json.JsonMapper;

/**
 * Who may do what, on each door of the whole gateway. The doors are found by enumeration, and one
 * that is not listed here must refuse another tenant.
 */
@Timeout(value = 300, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
class AccessTest {
  private static final String ADMIN = "admin-secret";
  private static final String NODE = "node-secret";

  /** These answer any user, from the cluster's inventory and the user's own tenant. */
  private static final Set<String> FOR_ANY_USER =
      Set.of(
          "WhoAmI",
          "ListNodes",
          "AwaitLeaseEnd",
          "GET /api/v1/whoami",
          "GET /api/v1/nodes",
          "hello",
          "inspect",
          "sample",
          "discover",
          "explain");

  @TempDir static Path folder;
  @AutoClose private static RunningGateway gateway;

  @AutoClose("shutdownNow")
  private static Server node;

  private static String owner;
  private static String stranger;
  private static String revoked;
  private static Message placed;

  @BeforeAll
  static void startWithOneLease() throws IOException {
    gateway = new RunningGateway(folder, ADMIN, NODE);
    node = FakeNode.serve(NODE);
    gateway
        .registry(NODE)
        .register(TestCluster.offer("n1", "first").setGrpcPort(node.getPort()).build());
    owner = issue("red", "alice").getSecret();
    stranger = issue("blue", "bob").getSecret();
    CreatedToken former = issue("red", "carol");
    gateway
        .administration(ADMIN)
        .revokeToken(RevokeTokenRequest.newBuilder().setId(former.getToken().getId()).build());
    revoked = former.getSecret();
    placed = gateway.ask(request("hello", owner));
  }

  @Test
  void everyGrpcMethodRefusesNoTokenAWrongOneAndAnotherTenants() {
    // Most requests name their subject in field 1.
    byte[] aimed = LeaseRequest.newBuilder().setLease(placed.text("lease")).build().toByteArray();
    byte[] everyTenant = ListLeasesRequest.newBuilder().setAllTenants(true).build().toByteArray();

    assertThat(gateway.methods())
        .hasSizeGreaterThan(15)
        .allSatisfy(
            method -> {
              String name = method.getBareMethodName();
              boolean forNodes = NodeRegistryGrpc.SERVICE_NAME.equals(method.getServiceName());
              for (String token : List.of("", "wrong", revoked, forNodes ? ADMIN : NODE)) {
                assertThat(gateway.call(method, token, new byte[0]))
                    .as(name)
                    .isEqualTo(Status.Code.UNAUTHENTICATED);
              }
              if (forNodes) {
                assertThat(gateway.call(method, stranger, new byte[0]))
                    .as(name)
                    .isEqualTo(Status.Code.UNAUTHENTICATED);
              } else if (FOR_ANY_USER.contains(name)) {
                assertThat(gateway.call(method, stranger, aimed))
                    .as(name)
                    .isEqualTo(Status.Code.OK);
              } else {
                assertThat(
                        gateway.call(
                            method,
                            stranger,
                            method.parseRequest(InputStream.nullInputStream())
                                    instanceof ListLeasesRequest
                                ? everyTenant
                                : aimed))
                    .as(name)
                    .isEqualTo(
                        name.endsWith("Lease")
                            ? Status.Code.NOT_FOUND
                            : Status.Code.PERMISSION_DENIED);
              }
            });
  }

  @Test
  void everyRestRouteRefusesNoTokenAWrongOneAndAnotherTenants() {
    assertThat(gateway.routes())
        .hasSizeGreaterThan(7)
        .allSatisfy(
            route -> {
              String aimed = route.replaceAll("\\{\\w+}", placed.text("lease")) + "?all=true";
              for (String token : List.of("", "wrong", revoked, NODE)) {
                assertThat(gateway.send(aimed, token, "{}").statusCode()).as(route).isEqualTo(401);
              }
              int refusal = route.contains("/leases/") ? 404 : 403;
              assertThat(gateway.send(aimed, stranger, "{}").statusCode())
                  .as(route)
                  .isEqualTo(FOR_ANY_USER.contains(route) ? 200 : refusal);
            });
  }

  @ParameterizedTest
  @EnumSource(RequestType.class)
  void everyRequestOfTheCallPortRefusesNoTokenAWrongOneAndAnotherTenants(RequestType type)
      throws IOException {
    for (String token : List.of("", "wrong", revoked, NODE)) {
      assertThat(gateway.ask(aimed(type, token)).text("code")).isEqualTo("unauthenticated");
    }
    Message answer = gateway.ask(aimed(type, stranger));

    if (FOR_ANY_USER.contains(type.text())) {
      assertThat(answer.entries().values())
          .doesNotContain(placed.text("lease"), placed.text("device.uuid"), "program");
    } else {
      assertThat(answer.text("reason")).contains("does not know");
    }
  }

  @Test
  void aLeaseIsSeenByItsTenantAndByAdmins() throws Exception {
    assertThat(gateway.get("/api/v1/leases", stranger).body()).isEqualTo("[]");
    assertThat(
            gateway
                .cluster(stranger)
                .listLeases(ListLeasesRequest.getDefaultInstance())
                .getLeasesList())
        .isEmpty();
    assertThat(gateway.get("/api/v1/leases", owner).body()).contains(placed.text("lease"));
    assertThat(gateway.get("/api/v1/leases?all=true", ADMIN).body()).contains(placed.text("lease"));

    LeaseRequest lease = LeaseRequest.newBuilder().setLease(placed.text("lease")).build();
    for (String token : List.of(owner, ADMIN)) {
      assertThatThrownBy(() -> gateway.cluster(token).migrateLease(lease))
          .hasMessageContaining("the cluster has no journal");
    }
  }

  @Test
  void aTokenIsMadeUsedAndRevokedOverRestAndTheAuditLogSaysWho() throws Exception {
    assertThat(gateway.send("PUT /api/v1/tenants/green", ADMIN, "{}").statusCode()).isEqualTo(200);
    JsonNode created =
        json(
            gateway.send(
                "POST /api/v1/tokens",
                ADMIN,
                "{\"tenant\": \"green\", \"user\": \"dave\", \"lifetimeSeconds\": 3600}"));
    String secret = created.at("/secret").asString();
    String id = created.at("/token/id").asString();

    assertThat(json(gateway.get("/api/v1/whoami", secret)).at("/user").asString())
        .isEqualTo("dave");
    assertThat(gateway.get("/api/v1/audit", secret).statusCode()).isEqualTo(403);
    assertThat(gateway.send("DELETE /api/v1/tokens/" + secret, ADMIN, "").statusCode())
        .isEqualTo(400);
    gateway.send("DELETE /api/v1/tokens/" + id, ADMIN, "");
    assertThat(gateway.get("/api/v1/whoami", secret).body()).contains("has been revoked");
    assertThat(json(gateway.get("/api/v1/tokens?tenant=green", ADMIN)).at("/0/state").asString())
        .isEqualTo("revoked");

    assertThat(
            gateway
                .administration(ADMIN)
                .readAudit(ReadAuditRequest.newBuilder().setLimit(4).build())
                .getEntriesList())
        .extracting(entry -> entry.getUser() + " " + entry.getAction() + " " + entry.getOutcome())
        .containsExactly(
            "admin token.revoke done",
            "dave audit.read denied",
            "admin token.create done",
            "admin tenant.save done");
    assertThat(gateway.get("/api/v1/audit?tenant=red", ADMIN).body())
        .contains("alice", "lease.run")
        .doesNotContain("dave");
    assertThat(gateway.get("/api/v1/audit?limit=1000", ADMIN).body())
        .contains(id)
        .doesNotContain(secret);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          PUT /api/v1/tenants/Red          | {}                              | 400 | not 'Red'
          POST /api/v1/tokens              | {"tenant": "red"}               | 400 | user's name
          POST /api/v1/tokens              | {"tenant": "rde", "user": "a"}  | 404 | no tenant 'rde'
          POST /api/v1/tokens              | {"tenant": "red", "expires": 1} | 400 | expires
          DELETE /api/v1/tokens/configured | {}                              | 409 | YONDER_GATEWAY_TOKEN
          GET /api/v1/audit?limit=1001     | {}                              | 400 | 1000
          """)
  void aBadRequestIsRefusedByName(String route, String body, int status, String cause)
      throws Exception {
    HttpResponse<String> response = gateway.send(route, ADMIN, body);

    assertThat(response.statusCode()).isEqualTo(status);
    assertThat(json(response).at("/detail").asString()).contains(cause);
  }

  @Test
  void aLargeBodyIsRefusedUnread() throws Exception {
    assertThat(gateway.send("POST /api/v1/tokens", ADMIN, " ".repeat(65537)).body())
        .contains("the limit is 65536");
  }

  @Test
  void callsThatHaveEndedDoNotCountAgainstTheirToken() {
    for (int call = 0; call < 1100; call++) {
      assertThat(gateway.cluster(owner).whoAmI(WhoAmIRequest.getDefaultInstance()).getUser())
          .isEqualTo("alice");
    }
  }

  private static CreatedToken issue(String tenant, String user) {
    var administration = gateway.administration(ADMIN);
    administration.saveTenant(TenantInfo.newBuilder().setName(tenant).build());
    return administration.createToken(
        CreateTokenRequest.newBuilder().setTenant(tenant).setUser(user).build());
  }

  private static JsonNode json(HttpResponse<String> response) {
    return JsonMapper.shared().readTree(response.body());
  }

  private static Message aimed(RequestType type, String token) {
    return request(type.text(), token)
        .with("client", placed.text("client"))
        .with("epoch", 1)
        .with("ticket", token);
  }

  private static Message request(String type, String token) {
    return Message.of(type)
        .with("protocol.min", 1)
        .with("protocol.max", 1)
        .with("token", token)
        .with("lease", "job")
        .with("pid", 1)
        .with("host", "host")
        .with("program", "program");
  }
}
