package dev.yonder.simulator.work;

/** A node that records an event or waits for it. A launch turns it into its stream's own order. */
public record EventOperation(Event event, long handle, boolean records) implements Operation {
  public static final int WAIT_NODE_TYPE = 6;
  public static final int RECORD_NODE_TYPE = 7;

  @Override
  public int nodeType() {
    return records ? RECORD_NODE_TYPE : WAIT_NODE_TYPE;
  }

  @Override
  public void run(Device device) {
    throw new IllegalStateException("an event's node was queued as work");
  }
}
