package dev.yonder.mps.process;

import dev.yonder.protocol.control.ControlChannel;
import dev.yonder.protocol.handshake.Message;
import java.nio.file.Path;
import java.util.List;

/** A fake worker process, which behaves as its {@code script} property says. */
public final class ScriptedWorker {
  private ScriptedWorker() {}

  public static void main(String[] arguments) throws Exception {
    ControlChannel control = ControlChannel.connect(Path.of(arguments[1]));
    switch (System.getProperty("script")) {
      case "obey" -> {
        control.send(Message.of("ready"));
        control.receive();
      }
      case "answer" -> {
        control.send(Message.of("ready"));
        control.send(Message.of("heard-" + control.receive().message().type()));
      }
      case "linger" -> {
        control.send(Message.of("ready"));
        Thread.sleep(60_000);
      }
      case "hang" -> Thread.sleep(60_000);
      case "crash" -> throw new IllegalStateException("no luck");
      default -> {
        List<String> device = List.of(arguments).subList(2, arguments.length);
        String reason = device + " " + System.getenv("CUDA_VISIBLE_DEVICES");
        control.send(Message.of("failed").with("reason", reason));
      }
    }
  }
}
