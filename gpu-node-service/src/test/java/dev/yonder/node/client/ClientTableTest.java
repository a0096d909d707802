package dev.yonder.node.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.mps.pool.Timers;
import dev.yonder.mps.pool.Worker;
import dev.yonder.mps.pool.WorkerPool;
import dev.yonder.protocol.handshake.Message;
import dev.yonder.protocol.service.Secrets;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.FollowRequest;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.StandbyReport;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.FutureTask;
import java.util.concurrent.LinkedBlockingQueue;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class ClientTableTest {
  private final List<Runnable> timeouts = new ArrayList<>();
  private final Timers timers = (_, action) -> timeouts.add(action);
  private final BlockingQueue<FakeWorker> launched = new LinkedBlockingQueue<>();
  private final WorkerPool pool = new WorkerPool(this::launch, timers);
  private final ClientTable table =
      new ClientTable(
          Map.of("gpu", pool), timers, Duration.ofSeconds(1), new SimpleMeterRegistry());
  private final WorkerOrders orders = new WorkerOrders(table);
  private final WorkerKeys keys = new WorkerKeys(60, Path.of("/modules"), 7);
  private FakeWorker worker;

  @BeforeEach
  void admitOne() throws InterruptedException {
    pool.fill();
    worker = launched.take();
    table.admit(admission("a", "gpu"));
  }

  @Test
  void bothLanesGoToOneWorkerWhoseExitEndsTheClient() throws Exception {
    worker.ready.complete(null);
    assertThat(table.claim("ticket-a", "", 0, 1).worker()).isSameAs(worker);
    assertThat(table.claim("ticket-a", "", 1, 1).worker()).isSameAs(worker);
    timeouts.forEach(Runnable::run);
    assertThat(worker.stopped).isFalse();
    assertThat(reported()).singleElement().returns(77L, ClientReport::getWorkerPid);

    worker.exit.complete(null);

    assertThat(reported()).isEmpty();
  }

  @Test
  void aTicketOpensEachLaneOnceInOrderAndInItsOwnEpoch() throws Exception {
    worker.ready.complete(null);
    assertThatThrownBy(() -> table.claim("other", "", 0, 1)).hasMessageContaining("ticket");
    assertThatThrownBy(() -> table.claim("ticket-a", "", 1, 1)).hasMessageContaining("lane 1");
    assertThatThrownBy(() -> table.claim("ticket-a", "", 0, 2))
        .hasMessageContaining("epoch 1, not 2");
    table.claim("ticket-a", "", 0, 1);
    assertThatThrownBy(() -> table.claim("ticket-a", "", 0, 1)).hasMessageContaining("lane 0");
    assertThatThrownBy(() -> table.claim("ticket-a", "", 2, 1)).hasMessageContaining("lane 2");
    table.claim("ticket-a", "", 1, 1);
    assertThatThrownBy(() -> table.claim("ticket-a", "", 1, 1)).hasMessageContaining("lane 1");
    assertThat(worker.stopped).isFalse();
  }

  @Test
  void aClientThatNeverAttachesIsDropped() {
    timeouts.forEach(Runnable::run);
    assertThat(reported()).isEmpty();
    assertThatThrownBy(() -> table.claim("ticket-a", "", 0, 1)).hasMessageContaining("expired");
  }

  @Test
  void aClientWithOnlyOneLaneIsReportedUntilItsWorkerHasGone() throws Exception {
    worker.ready.complete(null);
    table.claim("ticket-a", "", 0, 1);
    timeouts.forEach(Runnable::run);
    assertThat(worker.stopped).isTrue();
    assertThat(reported()).hasSize(1);
    worker.exit.complete(null);
    assertThat(reported()).isEmpty();
  }

  @Test
  void aWorkerThatFailsToStartEndsItsClient() {
    worker.ready.completeExceptionally(new IOException("no context"));
    assertThatThrownBy(() -> table.claim("ticket-a", "", 0, 1)).hasMessageContaining("no context");
    assertThat(reported()).isEmpty();
  }

  @Test
  void aClientDroppedWhileItsWorkerStartsLeavesNoWorker() throws Exception {
    var claim = new FutureTask<>(() -> table.claim("ticket-a", "", 0, 1));
    Thread.ofPlatform().start(claim);
    launched.take();
    table.drop(epoch(1));
    worker.ready.complete(null);

    assertThatThrownBy(claim::get).hasMessageContaining("the lease ended");
    assertThat(worker.stopped).isTrue();
  }

  @Test
  void admissionsAreNumberedAndNeedAKnownGpu() {
    assertThatThrownBy(() -> table.admit(admission("b", "other"))).hasMessageContaining("'other'");
    assertThat(table.admit(admission("b", "gpu"))).isEqualTo(2);
    assertThat(table.report(NodeIdentity.getDefaultInstance()).getAdmissions()).isEqualTo(2);
  }

  @Test
  void aJournaledClientsEndingAndCountsAreReportedUntilTheyAreHeard() throws Exception {
    runJournaled();
    worker.listener.accept(Message.of("protection").with("protected", 0).with("reason", "full"));
    worker.listener.accept(Message.of("diverged"));
    worker.listener.accept(Message.of("goodbye"));
    worker.listener.accept(Message.of("disconnected"));
    worker.exit.complete(null);

    NodeReport report = table.report(NodeIdentity.getDefaultInstance());
    assertThat(report.getEndedList())
        .singleElement()
        .returns(Ending.ENDING_GOODBYE, ClientReport::getEnding)
        .returns("full", ClientReport::getUnprotectedReason)
        .returns(1L, ClientReport::getReplayDifferences);
    table.delivered(report);
    assertThat(table.report(NodeIdentity.getDefaultInstance()).getEndedList()).isEmpty();
  }

  @Test
  void aNewEpochKillsTheOldWorkerAndIsSparedByALateDropOfThat() throws Exception {
    runJournaled();

    table.admit(journaled(3));
    table.drop(epoch(2));

    assertThat(worker.killed).isTrue();
    worker.exit.complete(null);
    assertThat(reported()).extracting(ClientReport::getEpoch).containsExactly(3L);
  }

  @Test
  void ordersAreAnsweredByTheWorkerOrItsExit() throws Exception {
    runJournaled();
    var taken = orders.checkpoint(epoch(2));
    var refused = orders.leave(epoch(2), false);
    worker.listener.accept(Message.of("checkpointed").with("request", 1));
    worker.listener.accept(Message.of("leave-failed").with("reason", "full").with("request", 2));
    var cutShort = orders.checkpoint(epoch(2));
    var retired = orders.retire(List.of());
    assertThat(retired).isNotDone();
    worker.exit.complete(null);

    assertThat(worker.orders)
        .extracting(Message::type)
        .containsExactly("checkpoint", "leave", "checkpoint", "leave");
    assertThat(taken).isCompletedWithValue("");
    assertThat(refused).isCompletedWithValue("full");
    assertThat(cutShort).isCompletedWithValue("its worker exited first");
    assertThat(retired).isCompleted();
    assertThatThrownBy(() -> table.admit(journaled(3))).hasMessageContaining("stopping");
  }

  @Test
  void aUsedTicketOpensNothingWithoutItsClientsSecretWhichNeverExpires() throws Exception {
    worker.ready.complete(null);
    table.claim("ticket-a", "secret", 0, 1);
    assertThatThrownBy(() -> table.claim("ticket-a", "", 1, 1)).hasMessageContaining("spent");
    table.claim("ticket-a", "secret", 1, 1);
    ClientEpoch client = ClientEpoch.newBuilder().setId("a").setEpoch(1).build();
    table.offerHandover(client, Secrets.hash("pass"));
    table.claimHandover("pass", client);

    timeouts.forEach(Runnable::run);

    assertThatThrownBy(() -> table.reclaim("ticket-a", "guess", 0, 1))
        .hasMessageContaining("spent");
    assertThatThrownBy(() -> table.claimHandover("pass", client))
        .hasMessageContaining("no hand-over");
    assertThat(table.reclaim("ticket-a", "secret", 0, 1).worker()).isSameAs(worker);
  }

  @Test
  void theNodesAttachKeysReplaceTheClients() {
    Message given =
        Message.of("attach")
            .with("client", "b")
            .with("journal.key", "mine")
            .with("strict-replay", 1)
            .with("idle.seconds", 1)
            .with("tenant", "theirs")
            .with("modules.folder", "/elsewhere")
            .with("other", 5);

    assertThat(keys.set(given, admission("a", "gpu")).entries())
        .containsEntry("client", "a")
        .containsEntry("strict-replay", "0")
        .containsEntry("checkpoint.seconds", "60")
        .containsEntry("modules.folder", "/modules")
        .containsEntry("modules.bytes", "7")
        .containsEntry("other", "5")
        .doesNotContainKeys("journal.key", "idle.seconds", "tenant");
    assertThat(
            keys.set(given, journaled(2).toBuilder().setIdleSeconds(9).setTenant("ours").build())
                .entries())
        .containsEntry("tenant", "ours")
        .containsEntry("journal.key", "key")
        .containsEntry("idle.seconds", "9")
        .containsEntry("journal.target", "journal:1");
  }

  @Test
  void aRequestIsSettledOnlyByAnAnswerWithItsNumberOrAHigherOne() throws Exception {
    runJournaled();
    var first = orders.checkpoint(epoch(2));
    var second = orders.checkpoint(epoch(2));
    var third = orders.checkpoint(epoch(2));
    var leaving = orders.leave(epoch(2), true);

    worker.listener.accept(Message.of("checkpointed"));
    assertThat(first).as("after an automatic checkpoint").isNotDone();
    worker.listener.accept(Message.of("checkpointed").with("request", 2));

    assertThat(worker.orders)
        .extracting(order -> order.number("request"))
        .containsExactly(1L, 2L, 3L, 4L);
    assertThat(worker.orders).last().returns(0L, order -> order.number("checkpoint"));
    assertThat(first).isCompletedWithValue("");
    assertThat(second).isCompletedWithValue("");
    assertThat(third).isNotDone();
    worker.listener.accept(
        Message.of("checkpoint-failed").with("request", 4).with("reason", "full"));
    assertThat(third).isCompletedWithValue("full");
    assertThat(leaving).isNotDone();
  }

  @Test
  void onlyARunningClientAttachesAgainAndAsOftenAsItLikes() throws Exception {
    assertThatThrownBy(() -> table.reclaim("ticket-a", "", 0, 1)).hasMessageContaining("never had");
    runJournaled();

    for (int lane : new int[] {0, 0, 1, 0, 1}) {
      assertThat(table.reclaim("epoch-2", "", lane, 2).worker()).isSameAs(worker);
    }
    assertThatThrownBy(() -> table.reclaim("epoch-2", "", 2, 2)).hasMessageContaining("lane 2");
    assertThatThrownBy(() -> table.reclaim("epoch-2", "", 0, 1))
        .hasMessageContaining("epoch 2, not 1");
    worker.exit.complete(null);
    assertThatThrownBy(() -> table.reclaim("epoch-2", "", 0, 2)).hasMessageContaining("expired");
  }

  @Test
  void aClientIsAbandonedOnlyIfItStaysAwayForTheWholeLimit() throws Exception {
    runJournaled();
    worker.listener.accept(Message.of("disconnected"));
    Runnable firstLimit = timeouts.getLast();
    table.reclaim("epoch-2", "", 0, 2);
    firstLimit.run();
    assertThat(reported()).singleElement().returns(false, ClientReport::getAbandoned);

    timeouts.getLast().run();
    assertThat(reported()).singleElement().returns(true, ClientReport::getAbandoned);
    assertThat(worker.killed).isFalse();

    worker.listener.accept(Message.of("reconnected"));
    timeouts.forEach(Runnable::run);
    worker.exit.complete(null);
    assertThat(report().getEnded(0))
        .returns(false, ClientReport::getAbandoned)
        .returns(Ending.ENDING_UNEXPLAINED, ClientReport::getEnding);
  }

  @Test
  void anUnprotectedWorkerIsSparedIfTheGatewayAsksThat() throws Exception {
    runJournaled();
    worker.listener.accept(Message.of("protection").with("protected", 0).with("reason", "full"));

    assertThat(orders.evict(epoch(2), true)).isCompletedWithValue("full");
    assertThat(worker.killed).isFalse();
    assertThat(orders.evict(epoch(2), false)).isNotDone();
    assertThat(worker.killed).isTrue();
  }

  @Test
  void anIdleClientIsSuspendedAndABusyOneIsNot() throws Exception {
    runJournaled();
    worker.listener.accept(Message.of("idle"));
    worker.listener.accept(Message.of("busy"));
    assertThat(orders.suspend(epoch(2), true)).isCompletedWithValue("it is no longer idle");
    worker.listener.accept(Message.of("idle"));
    assertThat(reported()).singleElement().returns(true, ClientReport::getIdle);

    var suspended = orders.suspend(epoch(2), true);
    worker.listener.accept(Message.of("disconnected"));
    worker.exit.complete(null);

    assertThat(worker.orders).extracting(Message::type).containsExactly("suspend");
    assertThat(suspended).isCompletedWithValue("");
    assertThat(report().getEnded(0).getEnding()).isEqualTo(Ending.ENDING_SUSPENDED);
  }

  @Test
  void aHandoverNeedsItsOwnTicketAndHasSixteenConnections() throws Exception {
    assertThat(table.offerHandover(epoch(1), Secrets.hash("pass"))).contains("no running worker");
    runJournaled();
    assertThatThrownBy(() -> table.claimHandover("", epoch(2)))
        .hasMessageContaining("no hand-over");
    assertThat(table.offerHandover(epoch(2), Secrets.hash("pass"))).isEmpty();

    assertThatThrownBy(() -> table.claimHandover("epoch-2", epoch(2)))
        .hasMessageContaining("no hand-over");
    assertThatThrownBy(() -> table.claimHandover("pass", epoch(1)))
        .hasMessageContaining("no hand-over");
    assertThatThrownBy(() -> table.reclaim("pass", "", 0, 2)).hasMessageContaining("ticket");
    for (int connection = 0; connection < 16; connection++) {
      assertThat(table.claimHandover("pass", epoch(2)).worker()).isSameAs(worker);
    }
    assertThatThrownBy(() -> table.claimHandover("pass", epoch(2)))
        .hasMessageContaining("at most 16");
  }

  @Test
  void aStandbyIsPromotedWithoutWaitingForTheWorkerThatItReplaces() throws Exception {
    runJournaled();
    FakeWorker standby = follow();
    standby.listener.accept(Message.of("following"));
    standby.listener.accept(Message.of("diverged"));
    assertThat(report().getStandbysList())
        .singleElement()
        .returns(true, StandbyReport::getFollowing);

    table.admit(journaled(3).toBuilder().setStandby("s").build());
    assertThat(table.standbys().dismiss("s")).isDone();

    assertThat(table.claim("epoch-3", "", 0, 3).worker()).isSameAs(standby);
    standby.listener.accept(Message.of("restored"));
    assertThat(worker.killed).isTrue();
    assertThat(standby.killed).isFalse();
    assertThat(report().getStandbysList()).isEmpty();
    assertThat(reported().getLast())
        .returns(true, ClientReport::getRestored)
        .returns(1L, ClientReport::getReplayDifferences);
  }

  @Test
  void aWarmWorkerStandsInForAStandbyThatHasGone() throws Exception {
    FakeWorker standby = follow(worker);
    table.admit(journaled(3).toBuilder().setStandby("s").build());
    standby.exit.complete(null);
    FakeWorker warm = launched.take();
    warm.ready.complete(null);

    assertThat(table.claim("epoch-3", "", 0, 3).worker()).isSameAs(warm);
  }

  @Test
  void aStandbyIsKilledWhenItsClientGetsAnotherWorkerAndItsEndEndsNoClient() throws Exception {
    FakeWorker standby = follow(worker);

    table.admit(journaled(3));
    standby.exit.complete(null);

    assertThat(standby.killed).isTrue();
    assertThat(report())
        .returns(0, NodeReport::getStandbysCount)
        .returns(1L, NodeReport::getStandbyAdmissions)
        .returns(0, NodeReport::getEndedCount);
  }

  @Test
  void aStandbyWhoseClientNeverAttachesIsKilled() throws Exception {
    FakeWorker standby = follow(worker);
    table.admit(journaled(3).toBuilder().setStandby("s").build());

    timeouts.forEach(Runnable::run);

    assertThat(standby.killed).isTrue();
  }

  @Test
  void aStoppingNodeLeavesAloneTheClientsThatTheGatewayMoves() throws Exception {
    runJournaled();

    var retired = orders.retire(List.of(epoch(2)));

    assertThat(worker.orders).isEmpty();
    assertThat(retired).isNotDone();
    worker.exit.complete(null);
    assertThat(retired).isCompleted();
  }

  private FakeWorker follow() throws InterruptedException {
    return follow(launched.take());
  }

  private FakeWorker follow(FakeWorker spare) throws InterruptedException {
    spare.ready.complete(null);
    table
        .standbys()
        .follow(
            FollowRequest.newBuilder()
                .setTerms(journaled(2))
                .setStandby("s")
                .setSourceHost("there")
                .setSourcePort(7)
                .setSourceTicket("pass")
                .build(),
            keys);
    assertThat(spare.orders.take().entries())
        .containsEntry("type", "follow")
        .containsEntry("epoch", "2")
        .containsEntry("journal.key", "key")
        .containsEntry("source.host", "there")
        .containsEntry("source.port", "7")
        .containsEntry("source.ticket", "pass")
        .containsEntry("move", "0");
    return spare;
  }

  private NodeReport report() {
    return table.report(NodeIdentity.getDefaultInstance());
  }

  private void runJournaled() throws Exception {
    worker.ready.complete(null);
    table.admit(journaled(2));
    table.claim("epoch-2", "", 0, 2);
    table.claim("epoch-2", "", 1, 2);
  }

  private static AdmitRequest journaled(long epoch) {
    return admission("a", "gpu").toBuilder()
        .setEpoch(epoch)
        .setTicketHash(Secrets.hash("epoch-" + epoch))
        .setJournalTarget("journal:1")
        .setJournalKey("key")
        .build();
  }

  private List<ClientReport> reported() {
    return table.report(NodeIdentity.getDefaultInstance()).getClientsList();
  }

  private static AdmitRequest admission(String client, String gpu) {
    return AdmitRequest.newBuilder()
        .setClient(client)
        .setGpuUuid(gpu)
        .setEpoch(1)
        .setTicketHash(Secrets.hash("ticket-" + client))
        .build();
  }

  private static ClientEpoch epoch(long epoch) {
    return ClientEpoch.newBuilder().setId("a").setEpoch(epoch).build();
  }

  private Worker launch() {
    FakeWorker next = new FakeWorker();
    launched.add(next);
    return next;
  }
}
