package dev.yonder.gateway.lease;

import dev.yonder.gateway.lease.Reservations.Blocked;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.gateway.schedule.Contender;
import dev.yonder.gateway.schedule.GpuModel;
import dev.yonder.gateway.schedule.Round;
import dev.yonder.gateway.schedule.Standing;
import dev.yonder.protocol.handshake.RefusalCode;
import java.util.List;

/** Tells a user why a program has no GPU now. It names no other tenant and no other lease. */
final class Obstacles {
  private Obstacles() {}

  static Blocked notServed(Round round, Round.Turn turn, List<OfferedGpu> gpus) {
    Contender contender = turn.contender();
    String reason;
    if (round.isOverQuota(contender)) {
      reason = atQuota(contender.tenant(), round.standingOf(contender.tenant()));
    } else if (turn.given().isEmpty()) {
      reason =
          (contender.gpus() > 1
                  ? "no pair of like GPUs is free for --standby (YONDER_STANDBY): "
                  : "no GPU is free: ")
              + whyNoneIsFree(contender, gpus);
    } else {
      reason = noPartner(turn.given().getFirst());
    }
    return new Blocked(RefusalCode.NO_GPU, reason, turn.position(), false);
  }

  static Blocked noHome(Lease lease, Standing standing) {
    String reason;
    if (lease.preempted()) {
      reason =
          lease.subject() + " has given way to a higher priority, and resumes when a GPU is free";
    } else if (lease.state() == LeaseState.SUSPENDED && standing.room() < lease.charge()) {
      reason = atQuota(lease.tenant(), standing);
    } else {
      reason = "no GPU is free: " + lease.subject() + " needs one like its first, " + lease.model();
    }
    return new Blocked(RefusalCode.NO_GPU, reason, 0, lease.preempted());
  }

  static Blocked givingWay(Lease lease) {
    return new Blocked(
        RefusalCode.NO_GPU, lease.subject() + " is giving way to a higher priority", 0, true);
  }

  static Blocked quotaSpent(String tenant) {
    return new Blocked(
        RefusalCode.NO_GPU, "the quota of tenant " + tenant + " has no room for another GPU");
  }

  static String noPartner(OfferedGpu first) {
    return "no GPU is free for --standby (YONDER_STANDBY), which needs a second "
        + GpuModel.of(first.gpu());
  }

  private static String atQuota(String tenant, Standing standing) {
    return "tenant %s holds %d of the %d GPUs of its quota"
        .formatted(tenant, standing.held(), standing.quota());
  }

  private static String whyNoneIsFree(Contender contender, List<OfferedGpu> gpus) {
    if (gpus.isEmpty()) {
      return "the cluster has no ready node";
    }
    List<OfferedGpu> fit = gpus.stream().filter(contender.fits()).toList();
    if (fit.isEmpty()) {
      return "no ready node has " + contender.terms().needs();
    }
    long leased = fit.stream().filter(OfferedGpu::leased).count();
    List<OfferedGpu> unhealthy =
        fit.stream().filter(gpu -> !gpu.leased() && !gpu.problem().isEmpty()).toList();
    return "%d of %d leased%s%s; `yonder status` lists the leases"
        .formatted(
            leased,
            fit.size(),
            unhealthy.isEmpty()
                ? ""
                : ", %d unhealthy (%s)".formatted(unhealthy.size(), unhealthy.getFirst().problem()),
            leased + unhealthy.size() < fit.size()
                ? ", and the rest draining or kept for leases that are recovering or waiting"
                : "");
  }
}
