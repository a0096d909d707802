package dev.yonder.gateway.api;

import com.fasterxml.jackson.annotation.JsonProperty;
import dev.yonder.gateway.tenant.Credential;
import dev.yonder.protocol.v1.Gpu;
import dev.yonder.protocol.v1.Lease;
import dev.yonder.protocol.v1.Node;
import dev.yonder.protocol.v1.NodeGpu;
import dev.yonder.protocol.v1.Standby;
import dev.yonder.protocol.v1.StandbyWorker;
import dev.yonder.protocol.v1.WaitingLease;
import dev.yonder.protocol.v1.Worker;
import io.grpc.StatusException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.http.HttpStatus;
import org.springframework.web.bind.annotation.DeleteMapping;
import org.springframework.web.bind.annotation.GetMapping;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.RequestAttribute;
import org.springframework.web.bind.annotation.RequestMapping;
import org.springframework.web.bind.annotation.RequestParam;
import org.springframework.web.bind.annotation.ResponseStatus;
import org.springframework.web.bind.annotation.RestController;

/** The users' REST API. The records here are its JSON. */
@RestController
@RequestMapping("/api/v1")
final class ClusterController {
  record NodeJson(
      String id,
      String state,
      long pid,
      String host,
      Map<String, String> labels,
      List<GpuJson> gpus) {
    static NodeJson of(Node node) {
      List<GpuJson> gpus = node.getGpusList().stream().map(GpuJson::of).toList();
      return new NodeJson(
          node.getId(), node.getState(), node.getPid(), node.getHost(), node.getLabelsMap(), gpus);
    }
  }

  record GpuJson(
      String uuid,
      String name,
      long memoryBytes,
      String computeCapability,
      String driverVersion,
      boolean simulated,
      boolean leased,
      String problem) {
    static GpuJson of(NodeGpu offered) {
      Gpu gpu = offered.getGpu();
      return new GpuJson(
          gpu.getUuid(),
          gpu.getName(),
          gpu.getMemoryBytes(),
          gpu.getMajor() + "." + gpu.getMinor(),
          gpu.getDriverVersion(),
          gpu.getSimulated(),
          offered.getLeased(),
          offered.getProblem());
    }
  }

  record LeaseJson(
      String id,
      String tenant,
      String name,
      String state,
      String node,
      String user,
      int priority,
      boolean preempted,
      Instant createdAt,
      @Nullable Instant endsAt,
      @JsonProperty("protected") boolean isProtected,
      String unprotectedReason,
      long checkpoints,
      long failovers,
      long replayDifferences,
      List<WorkerJson> workers,
      @Nullable StandbyJson standby) {
    static LeaseJson of(Lease lease) {
      return new LeaseJson(
          lease.getId(),
          lease.getTenant(),
          lease.getName(),
          lease.getState(),
          lease.getNode(),
          lease.getUser(),
          lease.getPriority(),
          lease.getPreempted(),
          Instant.ofEpochMilli(lease.getCreatedUnixMs()),
          lease.getEndsUnixMs() == 0 ? null : Instant.ofEpochMilli(lease.getEndsUnixMs()),
          lease.getProtected(),
          lease.getUnprotectedReason(),
          lease.getCheckpoints(),
          lease.getFailovers(),
          lease.getReplayDifferences(),
          lease.getWorkersList().stream().map(WorkerJson::of).toList(),
          lease.hasStandby() ? StandbyJson.of(lease.getStandby()) : null);
    }
  }

  record WorkerJson(String node, long pid, ClientJson client) {
    static WorkerJson of(Worker worker) {
      return new WorkerJson(
          worker.getNode(),
          worker.getPid(),
          new ClientJson(
              worker.getClient(),
              worker.getClientProgram(),
              worker.getClientHost(),
              worker.getClientPid()));
    }
  }

  record StandbyJson(String state, String node, List<StandbyWorkerJson> workers) {
    static StandbyJson of(Standby standby) {
      return new StandbyJson(
          standby.getState(),
          standby.getNode(),
          standby.getWorkersList().stream().map(StandbyWorkerJson::of).toList());
    }
  }

  record StandbyWorkerJson(String node, long pid, String client, boolean following) {
    static StandbyWorkerJson of(StandbyWorker worker) {
      return new StandbyWorkerJson(
          worker.getNode(), worker.getPid(), worker.getClient(), worker.getFollowing());
    }
  }

  record WaitingJson(
      String id,
      String tenant,
      String name,
      String user,
      int priority,
      int position,
      Instant since,
      String needs) {
    static WaitingJson of(WaitingLease waiting) {
      return new WaitingJson(
          waiting.getId(),
          waiting.getTenant(),
          waiting.getName(),
          waiting.getUser(),
          waiting.getPriority(),
          waiting.getPosition(),
          Instant.ofEpochMilli(waiting.getSinceUnixMs()),
          waiting.getNeeds());
    }
  }

  record ClientJson(String id, String program, String host, long pid) {}

  private final ClusterView view;
  private final ClusterActions actions;

  ClusterController(ClusterView view, ClusterActions actions) {
    this.view = view;
    this.actions = actions;
  }

  @GetMapping("/whoami")
  AdministrationController.TokenJson whoAmI(
      @RequestAttribute(HttpAuthentication.CALLER) Credential caller) {
    return AdministrationController.TokenJson.of(actions.describe(caller));
  }

  @GetMapping("/nodes")
  List<NodeJson> nodes() {
    return view.nodes().stream().map(NodeJson::of).toList();
  }

  @GetMapping("/leases")
  List<LeaseJson> leases(
      @RequestAttribute(HttpAuthentication.CALLER) Credential caller,
      @RequestParam(name = "all", defaultValue = "false") boolean all)
      throws StatusException {
    return actions.leases(caller, all).stream().map(LeaseJson::of).toList();
  }

  @GetMapping("/queue")
  List<WaitingJson> queue(
      @RequestAttribute(HttpAuthentication.CALLER) Credential caller,
      @RequestParam(name = "all", defaultValue = "false") boolean all)
      throws StatusException {
    return actions.queue(caller, all).stream().map(WaitingJson::of).toList();
  }

  @DeleteMapping("/leases/{lease}")
  @ResponseStatus(HttpStatus.NO_CONTENT)
  void cancel(
      @RequestAttribute(HttpAuthentication.CALLER) Credential caller,
      @PathVariable("lease") String lease)
      throws StatusException {
    actions.cancel(caller, lease);
  }
}
