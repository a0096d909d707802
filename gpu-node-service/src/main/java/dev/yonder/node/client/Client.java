package dev.yonder.node.client;

import dev.yonder.mps.pool.Worker;
import dev.yonder.mps.pool.WorkerPool;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.ClientEpoch;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** One epoch of a client on this node. What can change is guarded by the {@link ClientTable}. */
final class Client {
  final AdmitRequest admission;
  final WorkerPool pool;
  final WorkerAccount account;
  final CompletableFuture<Void> gone = new CompletableFuture<>();
  ClientStage stage = ClientStage.AWAITING_LANE_0;
  boolean hadBothLanes;
  @Nullable Worker worker;

  /** What is to be its worker, until lane 0 comes. */
  @Nullable Standby standby;

  /** The hash of what the client gave with lane 0, and must repeat from then on. */
  String secretHash = "";

  /** The hand-over that is on offer, and how many more connections it may have. */
  String handoverTicketHash = "";

  int handoverConnections;

  Client(AdmitRequest admission, WorkerPool pool, WorkerAccount account) {
    this.admission = admission;
    this.pool = pool;
    this.account = account;
  }

  String id() {
    return admission.getClient();
  }

  long epoch() {
    return admission.getEpoch();
  }

  ClientEpoch atEpoch() {
    return ClientEpoch.newBuilder().setId(id()).setEpoch(epoch()).build();
  }

  boolean isJournaled() {
    return !admission.getJournalTarget().isEmpty();
  }

  void become(ClientStage next) {
    if (!stage.canBecome(next)) {
      throw new IllegalStateException("client " + id() + ": " + stage + " cannot become " + next);
    }
    stage = next;
    hadBothLanes |= next == ClientStage.RUNNING;
  }
}
