package dev.yonder.gateway.lease;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.yonder.gateway.TestCluster;
import dev.yonder.gateway.node.OfferedGpu;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.v1.DrainNodeResponse;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.FollowRequest;
import dev.yonder.protocol.v1.NodeIdentity;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

class MovesTest {
  private static final String TENANT = TestCluster.TENANT;

  @AutoClose private final TestCluster cluster = new TestCluster();
  private final Moves moves = cluster.moves;
  private final NodeIdentity first = cluster.addNode("n1");
  private final Grant job = cluster.placeJournaled("job");

  MovesTest() throws Exception {
    cluster.tracker.heartbeat(cluster.report(first, job));
  }

  @Test
  void aMigrationWaitsForEveryProcessToLeaveAndToBeRestored() throws Exception {
    Grant sibling = cluster.placeJournaled("job");
    cluster.tracker.heartbeat(cluster.report(first, job, sibling));
    NodeIdentity second = cluster.addNode("n2");
    List<Grant> moved = new ArrayList<>();
    cluster.handoverFailure = Optional.of("a capture is open");
    Iterator<Executable> script =
        duringWaits(
            () -> assertThat(cluster.orders).isEmpty(),
            () ->
                assertThat(ask(job))
                    .isEqualTo(
                        new Recovery.Waiting(
                            "the lease's other processes are still leaving node n1")),
            () -> moved.add(cluster.recover(sibling)),
            () -> moved.add(cluster.recover(job)),
            () -> cluster.tracker.heartbeat(cluster.report(second, moved.toArray(Grant[]::new))));

    assertThat(moves.migrate(TENANT, "job").nodeId()).isEqualTo("n2");

    assertThat(script).isExhausted();
    assertThat(cluster.orders)
        .filteredOn(order -> order.startsWith("leave"))
        .containsExactly("leave n1 1", "leave n1 1");
    assertThat(cluster.leaseStore.counts(job.lease().id()).failovers()).isZero();
  }

  @Test
  void aMigrationReservesItsGpuAndGoesThroughAStandby() throws Exception {
    NodeIdentity second = cluster.addNode("n2");
    duringWaits(
        () -> assertThat(cluster.nodes.gpus()).allMatch(OfferedGpu::leased),
        () -> cluster.reportStandbys(second, cluster.follows.getFirst()),
        () -> cluster.workerEnds(first, job, Ending.ENDING_UNEXPLAINED),
        () -> cluster.tracker.heartbeat(cluster.report(second, cluster.recover(job))));

    assertThat(moves.migrate(TENANT, "job").nodeId()).isEqualTo("n2");

    assertThat(cluster.follows).singleElement().returns(true, FollowRequest::getMove);
    assertThat(cluster.admitted.getLast().getStandby())
        .isEqualTo(cluster.follows.getFirst().getStandby());
    assertThat(cluster.orders).isEmpty();
    assertThat(cluster.leaseStore.counts(job.lease().id()).failovers()).isZero();
    assertThat(cluster.nodes.gpus()).extracting(OfferedGpu::leased).containsExactly(false, true);
  }

  @Test
  void aMigrationWhoseStandbyEndsGoesThroughTheJournalToTheSameGpu() throws Exception {
    NodeIdentity second = cluster.addNode("n2");
    duringWaits(
        () -> cluster.reportStandbys(second),
        () -> {
          assertThat(cluster.orders).containsExactly("leave n1 1");
          cluster.addNode("n0");
          cluster.tracker.heartbeat(cluster.report(second, cluster.recover(job)));
        });

    assertThat(moves.migrate(TENANT, "job").nodeId()).isEqualTo("n2");

    assertThat(cluster.follows).hasSize(1);
    assertThat(cluster.admitted.getLast().getStandby()).isEmpty();
  }

  @Test
  void aLeaseWithAFollowingStandbyMovesWithNoCheckpoint() throws Exception {
    NodeIdentity second = cluster.addNode("n2");
    Grant sibling = cluster.place("job", TestCluster.STANDBY);
    cluster.workerEnds(first, sibling, Ending.ENDING_GOODBYE, job);
    cluster.keeper.keep();
    duringWaits(
        () -> {
          assertThat(cluster.orders).isEmpty();
          cluster.reportStandbys(second, cluster.follows.getFirst());
        },
        () -> cluster.tracker.heartbeat(cluster.report(second, cluster.recover(job))));

    assertThat(moves.drain("n1").getMoved()).isEqualTo(1);

    assertThat(cluster.orders).startsWith("exit n1 1");
    assertThat(cluster.follows).singleElement().returns(false, FollowRequest::getMove);
  }

  @Test
  void aMoveThatItsGatewayDidNotFinishIsTakenUpFromTheDatabase() throws Exception {
    NodeIdentity second = cluster.addNode("n2");
    cluster.duringSleep =
        () -> {
          throw new IllegalStateException("the gateway died");
        };
    assertThatThrownBy(() -> moves.migrate(TENANT, "job")).hasMessage("the gateway died");
    Iterator<Executable> script =
        duringWaits(
            () -> cluster.reportStandbys(second),
            () -> cluster.tracker.heartbeat(cluster.report(second, cluster.recover(job))));

    cluster.keeper.keep();

    assertThat(script).isExhausted();
    assertThat(cluster.orders).startsWith("leave n1 1");
    assertThat(cluster.leaseStore.activeOn("n2")).hasSize(1);
  }

  @Test
  void aStoppingNodeIsToldWhichClientsGoThroughStandbys() throws Exception {
    assertThat(moves.retire(first)).isEmpty();
    NodeIdentity second = cluster.addNode("n2");
    assertThat(moves.retire(first)).containsExactly(job.client().atEpoch());
    duringWaits(() -> cluster.tracker.heartbeat(cluster.report(second, cluster.recover(job))));

    cluster.keeper.keep();

    assertThat(cluster.follows).singleElement().returns(true, FollowRequest::getMove);
    assertThat(cluster.admitted.getLast().getStandby()).isNotEmpty();
  }

  @Test
  void aDrainOutlivesTheNodesProcessUntilItIsUndone() throws Exception {
    NodeIdentity second = cluster.addNode("n2");
    moves.drain("n2");
    moves.retire(second);
    cluster.tracker.deregister(second);
    cluster.nodes.prune(cluster.clock.instant().plusSeconds(1));
    cluster.tracker.register(TestCluster.offer("n2", "second").build());

    assertThatThrownBy(() -> cluster.place("new")).hasMessageContaining("draining");
    moves.undoDrain("n2");
    assertThat(cluster.place("new").lease().nodeId()).isEqualTo("n2");
  }

  @Test
  void aMigrationWhoseTargetVanishesGoesBackAndSaysSo() throws Exception {
    cluster.addNode("n2");
    duringWaits(
        () -> {
          cluster.tracker.deregister(cluster.nodes.find("n2").orElseThrow().identity());
          assertThat(cluster.recover(job).client().nodeId()).isEqualTo("n1");
        });

    assertThatThrownBy(() -> moves.migrate(TENANT, "job")).hasMessageContaining("it has stayed");
  }

  @Test
  void aLeaseThatCannotMoveIsLeftRunningWithTheReason() throws Exception {
    assertThatThrownBy(() -> moves.migrate("other", job.lease().id()))
        .hasMessageContaining("no live lease");
    assertThatThrownBy(() -> moves.migrate(TENANT, "job"))
        .hasMessageContaining("no other Test GPU");
    cluster.addNode("n2");
    cluster.handoverFailure = Optional.of("a capture is open");
    cluster.workerFailure = Optional.of("the journal is full");
    assertThatThrownBy(() -> moves.migrate(TENANT, job.lease().id()))
        .hasMessageContaining("the journal is full");
    assertThat(cluster.leaseStore.wantingGpu(cluster.clock.instant())).isEmpty();
    assertThat(cluster.leaseStore.spares()).isEmpty();
    cluster.place("job");
    assertThatThrownBy(() -> moves.migrate(TENANT, "job")).hasMessageContaining("--no-journal");
    assertThatThrownBy(() -> moves.drain("n1")).hasMessageContaining("--no-journal");
    assertThat(cluster.orders).containsExactly("leave n1 1");
  }

  @Test
  void aDrainWithNowhereToGoSuspendsUntilItIsUndone() throws Exception {
    duringWaits(() -> assertThat(ask(job)).isInstanceOf(Recovery.Waiting.class));

    assertThat(moves.drain("n1"))
        .returns(1, DrainNodeResponse::getSuspended)
        .returns(0, DrainNodeResponse::getMoved);

    cluster.duringSleep = () -> {};
    cluster.addNode("n1");
    assertThatThrownBy(() -> cluster.place("new")).hasMessageContaining("draining");
    moves.undoDrain("n1");
    assertThat(cluster.recover(job).client().nodeId()).isEqualTo("n1");
    assertThatThrownBy(() -> moves.drain("n9")).hasMessageContaining("no node 'n9'");
  }

  @Test
  void aStoppingNodesClientsGoElsewhereAndItsNextProcessIsNotDraining() throws Exception {
    cluster.addNode("n2");

    moves.retire(first);

    assertThat(cluster.recover(job).client().nodeId()).isEqualTo("n2");
    assertThat(cluster.leaseStore.counts(job.lease().id()).failovers()).isZero();
    cluster.tracker.register(TestCluster.offer("n1", "second").build());
    assertThat(cluster.place("new").lease().nodeId()).isEqualTo("n1");
  }

  @Test
  void aCheckpointIsAskedOfEachWorker() throws Exception {
    moves.checkpoint(TENANT, "job");
    assertThat(cluster.orders).containsExactly("checkpoint n1 1");

    cluster.workerFailure = Optional.of("no room");
    assertThatThrownBy(() -> moves.checkpoint(TENANT, "job")).hasMessageContaining("no room");
    cluster.unreachable.add("n1");
    assertThatThrownBy(() -> moves.checkpoint(TENANT, "job"))
        .hasMessageContaining("cannot reach node n1");
  }

  @Test
  void aCheckpointWaitsForAProcessThatIsBetweenWorkers() throws Exception {
    Grant recovered = cluster.recover(job);
    duringWaits(() -> cluster.tracker.heartbeat(cluster.report(first, recovered)));

    moves.checkpoint(TENANT, "job");

    assertThat(cluster.orders).endsWith("checkpoint n1 2");
  }

  @Test
  void aCheckpointIsRefusedIfAProcessStaysWithoutAWorker() throws Exception {
    cluster.recover(job);

    assertThatThrownBy(() -> moves.checkpoint(TENANT, "job"))
        .hasMessageContaining("has had no worker for 30 s");
  }

  private Recovery.Outcome ask(Grant lost) throws RefusedException {
    return cluster.recovery.recover(TENANT, lost.client().id(), lost.client().epoch());
  }

  /** Takes one step each time that the gateway waits. */
  private Iterator<Executable> duringWaits(Executable... steps) {
    Iterator<Executable> script = List.of(steps).iterator();
    cluster.duringSleep = () -> Assertions.assertDoesNotThrow(script.next());
    return script;
  }
}
