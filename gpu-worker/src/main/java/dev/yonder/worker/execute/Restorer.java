package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.yonder.protocol.stream.CallFrame;
import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.checkpoint.Chunks;
import dev.yonder.worker.checkpoint.Copiers;
import dev.yonder.worker.checkpoint.Saved;
import dev.yonder.worker.checkpoint.Script;
import dev.yonder.worker.checkpoint.Step;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Results;
import dev.yonder.worker.journal.SupersededException;
import dev.yonder.worker.journal.UnrecoverableException;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Takes a checkpoint's steps on a new worker. For the executing thread. */
final class Restorer {
  private record Moved(long address, long size, long now, Step.Global step)
      implements Ranges.Range {}

  private final Machine machine;
  private final Driver driver;
  private final Copiers copiers;
  private final Saved saved;
  private final List<CompletableFuture<Void>> writes = new ArrayList<>();
  private final Ranges<Moved> globals = new Ranges<>();
  private final Queue<CompletableFuture<Image>> images = new ArrayDeque<>();
  private long bytes;
  private long waitedNs;
  private long firstEvent;

  Restorer(Machine machine, Copiers copiers, Saved saved) {
    this.machine = machine;
    this.driver = machine.gpu.driver();
    this.copiers = copiers;
    this.saved = saved;
  }

  /** Returns the bytes of state that were read. */
  long restore() {
    try {
      long startNs = System.nanoTime();
      List<Step> steps = script();
      stage(steps);
      try (StandIns _ = new StandIns(machine.memory, machine.mirrors, machine.memory.range())) {
        steps.forEach(this::take);
      }
      globals.all().forEach(this::write);
      finishWrites();
      check(driver.cuStreamSynchronize(0));
      System.err.printf(
          "restored %d bytes in %d ms, of which %d ms only waited for bytes%n",
          bytes, NANOSECONDS.toMillis(System.nanoTime() - startNs), NANOSECONDS.toMillis(waitedNs));
      return bytes;
    } catch (CompletionException | CudaException e) {
      Throwable cause = e instanceof CompletionException && e.getCause() != null ? e.getCause() : e;
      if (cause instanceof SupersededException superseded) {
        throw superseded;
      }
      throw new UnrecoverableException("the checkpoint cannot be restored: " + cause.getMessage());
    }
  }

  private List<Step> script() {
    Contents contents = saved.script();
    try (Arena arena = Arena.ofConfined()) {
      MemorySegment script = arena.allocate(contents.size());
      copiers.load(saved, Chunks.Side.HOST, script.address(), contents).join();
      return Script.decode(script.toArray(JAVA_BYTE));
    }
  }

  /** Images are read first, so that loading them need not wait behind the memory. */
  private void stage(List<Step> steps) {
    for (Step step : steps) {
      if (step instanceof Step.Stage(Contents contents)) {
        Image image = new Image(contents.size());
        images.add(load(Chunks.Side.HOST, image.address, contents).thenApply(_ -> image));
      }
    }
  }

  private void take(Step step) {
    switch (step) {
      case Step.Back(long address, long size) -> check(machine.memory.yoBack(address, size));
      case Step.Pin(long address, long size) -> check(machine.mirrors.yoPin(address, size));
      case Step.Stage(Contents contents) -> {
        Image image = images.remove().join();
        image.stored = contents;
        machine.code.stage(image);
      }
      case Step.Frame(MemorySegment frame, long value) -> execute(frame, value);
      case Step.Write(long address, Contents contents) -> {
        long mirror = machine.mirrors.locate(address, contents.size());
        writes.add(
            mirror != 0
                ? load(Chunks.Side.HOST, mirror, contents)
                : load(Chunks.Side.DEVICE, address, contents));
      }
      case Step.Physical(int handle, Contents contents) ->
          machine.memory.whileMapped(
              handle,
              contents.size(),
              address -> load(Chunks.Side.DEVICE, address, contents).join());
      case Step.ArrayPart part -> write(part);
      case Step.Access(long address, long size, int flags) -> {
        finishWrites();
        machine.memory.setAccess(address, size, flags);
      }
      case Step.Global global -> find(global);
      case Step.Expose(long address) -> {
        finishWrites();
        check(machine.mirrors.yoExpose(address));
      }
      case Step.Event(int handle, float age) -> record(handle, age);
      case Step.Counters(long lastPatch) -> {
        finishWrites();
        machine.mirrors.resumeAfterPatch(lastPatch);
      }
    }
  }

  /** Every age counts from one moment, that of the first event's record. */
  private void record(int handle, float age) {
    long event = machine.handles.real(machine.handles.require(handle, Kind.EVENT));
    check(driver.cuEventRecord(event, 0));
    check(driver.cuEventSynchronize(event));
    if (firstEvent == 0) {
      firstEvent = event;
    }
    try (Arena arena = Arena.ofConfined()) {
      long out = Native.allocate(arena, Float.BYTES);
      check(driver.cuEventElapsedTime_v2(out, firstEvent, event));
      machine.handles.setAge(handle, age + Float.intBitsToFloat(Native.getInt(out)));
    }
  }

  private void write(Step.ArrayPart part) {
    try (Arena arena = Arena.ofConfined()) {
      long packed = Native.allocate(arena, part.contents().size());
      load(Chunks.Side.HOST, packed, part.contents()).join();
      new HiddenMemory(arena, machine).write(part, packed);
    }
  }

  private CompletableFuture<Void> load(Chunks.Side side, long address, Contents contents) {
    bytes += contents.size();
    return copiers.load(saved, side, address, contents);
  }

  private void finishWrites() {
    long startNs = System.nanoTime();
    writes.forEach(CompletableFuture::join);
    waitedNs += System.nanoTime() - startNs;
    writes.clear();
  }

  private void execute(MemorySegment stored, long value) {
    try (Arena arena = Arena.ofConfined()) {
      CallFrame frame = new CallFrame();
      frame.wrap(arena.allocate(stored.byteSize(), Long.BYTES).copyFrom(stored).address());
      int result =
          machine.execute(frame, new Recollection.Observation(0, 0, Results.CUDA_SUCCESS, value));
      if (result != Results.CUDA_SUCCESS && !Dispatcher.endsCapture(frame.call())) {
        throw new UnrecoverableException(
            "%s (call %d) gave %s when the checkpoint was restored"
                .formatted(Dispatcher.name(frame.call()), frame.sequence(), Results.name(result)));
      }
      // A graph that uses it may come next, and its contents later.
      if (Dispatcher.maps(frame.call())) {
        machine.memory.makeAllWritable();
      }
    }
  }

  private void find(Step.Global global) {
    Image.Variable now = Variables.find(machine, global.owner(), global.name());
    if (now == null || now.size() != global.contents().size()) {
      throw new UnrecoverableException("the new worker's driver has no global " + global.name());
    }
    if (!globals.overlaps(global.address(), now.size())) {
      globals.add(new Moved(global.address(), now.size(), now.address(), global));
    }
  }

  /**
   * A global may be initialised with the address of another. If it still has that value, it keeps
   * the one that this load gave it. Any other such address cannot be restored.
   */
  private void write(Moved global) {
    try (Arena arena = Arena.ofConfined()) {
      long kept = Native.allocate(arena, global.size);
      long initial = Native.allocate(arena, global.size);
      load(Chunks.Side.HOST, kept, global.step.contents()).join();
      check(driver.cuMemcpyDtoHAsync_v2(initial, global.now, global.size, 0));
      check(driver.cuStreamSynchronize(0));
      for (long offset = 0; offset + Long.BYTES <= global.size; offset += Long.BYTES) {
        long word = Native.getLong(kept + offset);
        Moved target = globals.holding(word, 1);
        if (target != null && target.now != target.address) {
          if (Native.getLong(initial + offset) != target.now + word - target.address) {
            throw new UnrecoverableException(
                "the global %s holds the address of %s, and the new worker has that elsewhere"
                    .formatted(global.step.name(), target.step.name()));
          }
          Native.putLong(kept + offset, Native.getLong(initial + offset));
        }
      }
      check(driver.cuMemcpyHtoDAsync_v2(global.now, kept, global.size, 0));
      check(driver.cuStreamSynchronize(0));
    }
  }
}
