package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.stream.NoticeWriter;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Gpu;
import java.lang.foreign.Arena;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** All the state that a stream builds up, and the parts that change it. */
final class Machine {
  /** What the parts need to know of the journal. */
  record Journaling(
      boolean enabled,
      long cutSequence,
      Consumer<String> onDifference,
      Consumer<String> onUnprotected) {}

  final Gpu gpu;
  final NoticeWriter notices;
  final Reply reply;
  final Handles handles;
  final DeviceMemory memory;
  final Mirrors mirrors;
  final Recollection recollection;
  final DeviceOutput output;
  final Waits waits;
  final Callbacks callbacks;
  final Code code;
  final Ledger ledger;
  final Parts parts;
  private final Dispatcher dispatcher;

  Machine(
      Arena arena,
      Gpu gpu,
      AddressRange range,
      NoticeWriter notices,
      int outputFile,
      Journaling journaling) {
    this.gpu = gpu;
    this.notices = notices;
    parts = new Parts(this, arena, gpu, gpu.driver(), range, notices, journaling);
    reply = parts.get(Reply.class);
    handles = parts.get(Handles.class);
    memory = parts.get(DeviceMemory.class);
    mirrors = parts.get(Mirrors.class);
    recollection =
        parts.add(new Recollection(mirrors, journaling.cutSequence, journaling.onDifference));
    parts.add(new Globals(handles, journaling.onUnprotected));
    parts.add(new Deliveries(notices, recollection, journaling.enabled));
    output = parts.add(new DeviceOutput(arena, notices, outputFile));
    waits = parts.get(Waits.class);
    callbacks = parts.get(Callbacks.class);
    code = parts.get(Code.class);
    ledger = parts.get(Ledger.class);
    parts.get(DeviceFacts.class);
    dispatcher = new Dispatcher(parts);
  }

  /**
   * Returns the frame's result, or {@link Reply#DEFERRED}.
   *
   * @param seen the reply that the client had from an earlier worker
   */
  int execute(CallFrame frame, Recollection.@Nullable Observation seen) {
    // A call that failed is skipped. Only the end of a capture has an effect even so.
    if (seen != null && seen.result() != CUDA_SUCCESS && !Dispatcher.endsCapture(frame.call())) {
      if (Dispatcher.takesStagedImage(frame.call())) {
        code.dropStaged();
      }
      return seen.result();
    }
    reply.begin(frame.sequence(), seen);
    handles.clearUsed();
    try {
      return dispatcher.execute(frame);
    } catch (CudaException e) {
      return e.result();
    }
  }
}
