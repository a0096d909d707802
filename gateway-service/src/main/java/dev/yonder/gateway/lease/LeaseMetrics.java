package dev.yonder.gateway.lease;

import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;

/** Gauges of leases and clients, read from the database when they are scraped. */
public final class LeaseMetrics implements MeterBinder {
  private final LeaseStore leases;
  private final ClientStore clients;

  LeaseMetrics(LeaseStore leases, ClientStore clients) {
    this.leases = leases;
    this.clients = clients;
  }

  @Override
  public void bindTo(MeterRegistry meters) {
    Gauge.builder("yonder.leases", leases::countLive).description("Live leases").register(meters);
    Gauge.builder("yonder.clients", clients::countLive)
        .description("Processes of live leases")
        .register(meters);
  }
}
