package dev.yonder.gateway.call;

import dev.yonder.gateway.lease.Client;
import dev.yonder.gateway.lease.Samples.Sample;
import dev.yonder.protocol.handshake.Message;
import java.util.Map;

/** The answer to a {@code sample}. */
final class SampleKeys {
  private SampleKeys() {}

  static Message of(Sample sample) {
    Message answer = Message.of("sampled").with("processes", sample.processes().size());
    for (Map.Entry<String, Long> reading : sample.readings().entrySet()) {
      answer = answer.with("gpu." + reading.getKey(), Long.toUnsignedString(reading.getValue()));
    }
    for (int index = 0; index < sample.processes().size(); index++) {
      Client client = sample.processes().get(index);
      String prefix = "process." + index + ".";
      answer =
          answer
              .with(prefix + "pid", Long.toUnsignedString(client.process().pid()))
              .with(prefix + "program", client.process().program());
      Long bytes = sample.bytesByClient().get(client.id());
      if (bytes != null) {
        answer = answer.with(prefix + "memory", Long.toUnsignedString(bytes));
      }
    }
    return answer;
  }
}
