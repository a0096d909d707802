package dev.yonder.gateway;

import static org.assertj.core.api.Assertions.assertThat;

import dev.yonder.gateway.database.Database;
import dev.yonder.gateway.lease.Admissions;
import dev.yonder.gateway.lease.Background;
import dev.yonder.gateway.lease.Cancellations;
import dev.yonder.gateway.lease.ClientOptions;
import dev.yonder.gateway.lease.ClientProcess;
import dev.yonder.gateway.lease.ClientStore;
import dev.yonder.gateway.lease.Cordons;
import dev.yonder.gateway.lease.Grant;
import dev.yonder.gateway.lease.Hello;
import dev.yonder.gateway.lease.IdleTimeout;
import dev.yonder.gateway.lease.JournalAccess;
import dev.yonder.gateway.lease.Lease;
import dev.yonder.gateway.lease.LeaseStore;
import dev.yonder.gateway.lease.Leases;
import dev.yonder.gateway.lease.Moves;
import dev.yonder.gateway.lease.Orders;
import dev.yonder.gateway.lease.Placement;
import dev.yonder.gateway.lease.Preemptions;
import dev.yonder.gateway.lease.Recovery;
import dev.yonder.gateway.lease.Reservations;
import dev.yonder.gateway.lease.Samples;
import dev.yonder.gateway.lease.Scheduler;
import dev.yonder.gateway.lease.StandbyStore;
import dev.yonder.gateway.lease.Standbys;
import dev.yonder.gateway.lease.Suspensions;
import dev.yonder.gateway.lease.Tally;
import dev.yonder.gateway.lease.WaiterStore;
import dev.yonder.gateway.liveness.Keeper;
import dev.yonder.gateway.liveness.NodeTracker;
import dev.yonder.gateway.node.Node;
import dev.yonder.gateway.node.NodeCaller;
import dev.yonder.gateway.node.NodeStore;
import dev.yonder.gateway.node.NodeUnreachableException;
import dev.yonder.gateway.tenant.Audit;
import dev.yonder.gateway.tenant.Credential;
import dev.yonder.gateway.tenant.Tenants;
import dev.yonder.gateway.tenant.Tokens;
import dev.yonder.protocol.handshake.RefusedException;
import dev.yonder.protocol.v1.AdmitRequest;
import dev.yonder.protocol.v1.ClientEpoch;
import dev.yonder.protocol.v1.ClientReport;
import dev.yonder.protocol.v1.Ending;
import dev.yonder.protocol.v1.FollowRequest;
import dev.yonder.protocol.v1.Gpu;
import dev.yonder.protocol.v1.GpuSample;
import dev.yonder.protocol.v1.NodeIdentity;
import dev.yonder.protocol.v1.NodeReport;
import dev.yonder.protocol.v1.RegisterRequest;
import dev.yonder.protocol.v1.SampleRequest;
import dev.yonder.protocol.v1.StandbyReport;
import io.grpc.StatusException;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;

/** The gateway's logic on a database in memory, with fake nodes and a clock that tests move. */
public final class TestCluster implements NodeCaller, AutoCloseable {
  public static final String TENANT = Tokens.DEFAULT_TENANT;
  public static final ClientOptions NO_JOURNAL = new ClientOptions(false, false, false, true);
  public static final ClientOptions JOURNALED = new ClientOptions(true, true, false, true);
  public static final ClientOptions STANDBY = new ClientOptions(true, false, true, true);

  private final AtomicReference<Instant> now =
      new AtomicReference<>(Instant.parse("2030-01-01T00:00:00Z"));
  private final AtomicLong admissions = new AtomicLong();

  public final InstantSource clock = now::get;
  public final Database database = Database.open("jdbc:h2:mem:" + UUID.randomUUID());
  public final Tenants tenants = new Tenants(database);
  public final Tokens tokens = new Tokens(database, clock);
  public final Audit audit = new Audit(database, clock);
  public final NodeStore nodes = new NodeStore(database);
  public final LeaseStore leaseStore = new LeaseStore(database);
  public final ClientStore clients = new ClientStore(database);
  public final MeterRegistry meters = new SimpleMeterRegistry();
  public final JournalAccess journal = new JournalAccess("127.0.0.1:1", "node-secret");
  public final Tally tally = new Tally(leaseStore, meters);
  public final Leases leases = new Leases(database, leaseStore, clients, nodes, tally, clock);
  public final StandbyStore standbyStore = new StandbyStore(database);
  public final WaiterStore waiters = new WaiterStore(database);
  public final Scheduler scheduler = new Scheduler(leaseStore, waiters, nodes, tenants, clock);
  public final Reservations reservations =
      new Reservations(
          database, leaseStore, clients, standbyStore, nodes, scheduler, journal, clock);
  public final Admissions admitter =
      new Admissions(leases, clients, this, journal, new IdleTimeout(Duration.ofMinutes(30)));
  public volatile Background background = Runnable::run;
  private final Background inBackground = work -> background.run(work);
  public final Recovery recovery =
      new Recovery(
          database,
          leaseStore,
          clients,
          standbyStore,
          nodes,
          reservations,
          admitter,
          this,
          journal,
          tally,
          inBackground,
          clock);
  public final Standbys standbys =
      new Standbys(
          database,
          leaseStore,
          clients,
          standbyStore,
          nodes,
          reservations,
          admitter,
          this,
          inBackground,
          clock);
  private final Orders orderer = new Orders(leaseStore, clients, nodes, clock, this::sleep);
  public final Moves moves =
      new Moves(
          leaseStore,
          clients,
          nodes,
          reservations,
          standbys,
          orderer,
          this,
          inBackground,
          clock,
          this::sleep);
  public final Suspensions suspensions =
      new Suspensions(leaseStore, clients, orderer, this, inBackground, clock, this::sleep);
  public final Samples samples = new Samples(leaseStore, clients, reservations, this);
  public final Cancellations cancellations =
      new Cancellations(
          leaseStore,
          waiters,
          clients,
          nodes,
          leases,
          orderer,
          this,
          audit,
          inBackground,
          clock,
          this::sleep);
  private final Cordons cordons = new Cordons(leaseStore, clients, nodes, audit, clock);
  public final Keeper keeper =
      new Keeper(
          standbys,
          moves,
          suspensions,
          new Preemptions(leaseStore, clients, nodes, scheduler, suspensions, audit, clock),
          cancellations,
          cordons);
  public final List<AdmitRequest> admitted = new CopyOnWriteArrayList<>();
  public final List<FollowRequest> follows = new CopyOnWriteArrayList<>();
  public final List<String> handoverTicketHashes = new CopyOnWriteArrayList<>();

  /** Why a worker is to be spared an eviction, and why it cannot hand over. */
  public volatile Optional<String> unprotected = Optional.empty();

  public volatile Optional<String> handoverFailure = Optional.empty();

  /** Whether unreachable nodes refuse connections, or are silent. */
  public volatile boolean refusing = true;

  /** Each order to a worker, as "ORDER NODE EPOCH". */
  public final List<String> orders = new CopyOnWriteArrayList<>();

  public volatile Optional<String> workerFailure = Optional.empty();
  public final NodeTracker tracker = new NodeTracker(nodes, leases, standbys, cordons, this, clock);
  public final Set<String> unreachable = ConcurrentHashMap.newKeySet();
  public volatile Runnable duringSleep = () -> {};
  public volatile Consumer<AdmitRequest> duringAdmit = _ -> {};
  public final Placement placement =
      new Placement(scheduler, waiters, reservations, admitter, clock, this::sleep);

  public static RegisterRequest.Builder offer(String id, String incarnation) {
    NodeIdentity identity = NodeIdentity.newBuilder().setId(id).setIncarnation(incarnation).build();
    return RegisterRequest.newBuilder()
        .setReport(NodeReport.newBuilder().setNode(identity))
        .setPid(4242)
        .setHost("127.0.0.1")
        .setDataPort(1)
        .setGrpcPort(1)
        .addGpus(
            Gpu.newBuilder()
                .setUuid("GPU-0")
                .setName("Test GPU")
                .setMemoryBytes(80L << 30)
                .setMajor(9)
                .setCudaVersion(13000)
                .setDriverVersion("580.1.2"));
  }

  /** Registers a node with one GPU. Every such node offers the same card. */
  public NodeIdentity addNode(String id) throws StatusException {
    RegisterRequest request = offer(id, "first").build();
    tracker.register(request);
    return request.getReport().getNode();
  }

  public Grant place(String name) throws RefusedException, InterruptedException {
    return place(name, NO_JOURNAL);
  }

  public Grant placeJournaled(String name) throws RefusedException, InterruptedException {
    return place(name, JOURNALED);
  }

  public Grant place(String name, ClientOptions options)
      throws RefusedException, InterruptedException {
    return placement.place(hello(TENANT, name, options));
  }

  /** From a user who is no admin. */
  public static Hello hello(String tenant, String name, ClientOptions options) {
    return new Hello(
        new Credential("token-0", tenant, "alice", false, Instant.EPOCH, null, false),
        name,
        new ClientProcess(1, "host", "program"),
        options);
  }

  /** The node reports that just these standbys are there, and following. */
  public List<String> reportStandbys(NodeIdentity node, FollowRequest... following) {
    NodeReport.Builder report =
        NodeReport.newBuilder().setNode(node).setStandbyAdmissions(follows.size());
    for (FollowRequest each : following) {
      report.addStandbys(
          StandbyReport.newBuilder().setId(each.getStandby()).setWorkerPid(98).setFollowing(true));
    }
    return standbys.reconcile(report.build());
  }

  /** What follows clients in a gateway that starts now, on the same database. */
  public Leases restartedLeases() {
    return new Leases(database, leaseStore, clients, nodes, tally, clock);
  }

  public Grant recover(Grant lost) throws RefusedException {
    Recovery.Outcome outcome = recovery.recover(TENANT, lost.client().id(), lost.client().epoch());
    assertThat(outcome).isInstanceOf(Recovery.Placed.class);
    return ((Recovery.Placed) outcome).grant();
  }

  public void workerEnds(NodeIdentity node, Grant grant, Ending ending, Grant... stillRunning) {
    leases.reconcile(
        report(node, stillRunning).toBuilder().addEnded(worker(grant).setEnding(ending)).build());
  }

  public static ClientReport.Builder worker(Grant grant) {
    return ClientReport.newBuilder()
        .setId(grant.client().id())
        .setEpoch(grant.client().epoch())
        .setWorkerPid(99);
  }

  /** What a node that has admitted every client so far says when just these are running. */
  public NodeReport report(NodeIdentity node, Grant... running) {
    NodeReport.Builder report =
        NodeReport.newBuilder().setNode(node).setAdmissions(admissions.get());
    for (Grant grant : running) {
      report.addClients(worker(grant).setRestored(true));
    }
    return report.build();
  }

  public List<String> liveLeases() {
    return leaseStore.live(TENANT).stream().map(Lease::name).toList();
  }

  public void sleep(Duration duration) {
    now.updateAndGet(instant -> instant.plus(duration));
    duringSleep.run();
  }

  @Override
  public void ping(Node node, Duration timeout) throws NodeUnreachableException {
    ping(node);
  }

  private void ping(Node node) throws NodeUnreachableException {
    if (unreachable.contains(node.id())) {
      throw new NodeUnreachableException(
          node, refusing ? "Connection refused" : "it did not answer in time", refusing);
    }
  }

  @Override
  public long admit(Node node, AdmitRequest request, Duration timeout)
      throws NodeUnreachableException {
    ping(node);
    duringAdmit.accept(request);
    admitted.add(request);
    return admissions.incrementAndGet();
  }

  @Override
  public Optional<String> evict(
      Node node, ClientEpoch client, boolean spareUnprotected, Duration timeout)
      throws NodeUnreachableException {
    ping(node);
    if (spareUnprotected && unprotected.isPresent()) {
      return unprotected;
    }
    order("evict", node, client);
    return Optional.empty();
  }

  @Override
  public Optional<String> suspend(
      Node node, ClientEpoch client, boolean onlyIfIdle, Duration timeout)
      throws NodeUnreachableException {
    return order(onlyIfIdle ? "suspend-if-idle" : "suspend", node, client);
  }

  @Override
  public Optional<String> offerHandover(
      Node node, ClientEpoch client, String ticketHash, Duration timeout)
      throws NodeUnreachableException {
    ping(node);
    handoverTicketHashes.add(ticketHash);
    return handoverFailure;
  }

  @Override
  public long follow(Node node, FollowRequest request, Duration timeout)
      throws NodeUnreachableException {
    ping(node);
    follows.add(request);
    return follows.size();
  }

  @Override
  public void dismiss(Node node, String standby, Duration timeout) throws NodeUnreachableException {
    ping(node);
    orders.add("dismiss " + node.id());
  }

  @Override
  public Optional<String> checkpoint(Node node, ClientEpoch client, Duration timeout)
      throws NodeUnreachableException {
    return order("checkpoint", node, client);
  }

  @Override
  public Optional<String> leave(
      Node node, ClientEpoch client, boolean skipCheckpoint, Duration timeout)
      throws NodeUnreachableException {
    return order(skipCheckpoint ? "exit" : "leave", node, client);
  }

  @Override
  public GpuSample sample(Node node, SampleRequest request, Duration timeout)
      throws NodeUnreachableException {
    ping(node);
    GpuSample.Builder sample =
        GpuSample.newBuilder()
            .putLimits("MemoryTotal", 800)
            .putSensors("PowerUsage", 70)
            .putUsage("MemoryUsed", 300);
    request.getClientsList().forEach(client -> sample.putClientBytes(client.getId(), 200));
    return sample.build();
  }

  private Optional<String> order(String order, Node node, ClientEpoch client)
      throws NodeUnreachableException {
    ping(node);
    orders.add(order + " " + node.id() + " " + client.getEpoch());
    return workerFailure;
  }

  @Override
  public void close() {
    keeper.close();
    database.close();
  }
}
