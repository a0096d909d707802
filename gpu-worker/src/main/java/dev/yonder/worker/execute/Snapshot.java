package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.checkpoint.AddressScan;
import dev.yonder.worker.checkpoint.Chunks;
import dev.yonder.worker.checkpoint.GlobalNames;
import dev.yonder.worker.checkpoint.Script;
import dev.yonder.worker.checkpoint.Sink;
import dev.yonder.worker.checkpoint.Step;
import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.driver.CudaException;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.driver.Libc;
import dev.yonder.worker.driver.Results;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import java.lang.ref.Reference;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A copy of all that a stream has built, taken while the device is idle, so that the stream can go
 * on while the copy is stored. Memory is copied on the device where there is room, else to the
 * host. It is taken on the executing thread, and stored and closed on another. For a hand-over the
 * stream stands still until it is closed, and nothing need be copied.
 */
final class Snapshot implements AutoCloseable {
  private static final int ALIGNMENT = 256;

  /** Left free beside a copy on the device, for what the driver itself may allocate meanwhile. */
  private static final int SPARE_FRACTION = 32;

  private record Region(long address, long size, boolean onHost, long offset) {}

  private final Machine machine;
  private final Driver driver;
  private final Sink chunks;
  private final List<Region> regions = new ArrayList<>();

  /** Each gives its step once the copy has been made. */
  private final List<Supplier<CompletableFuture<? extends Step>>> steps = new ArrayList<>();

  private final Arena scripts = Arena.ofAuto();
  private AddressScan scan = AddressScan.NONE;
  private boolean inPlace;
  private long size;
  private long copy;
  private long hiddenSize;
  private long hiddenCopy;
  private Chunks.Side side = Chunks.Side.HOST;

  Snapshot(Machine machine, Sink chunks) {
    this.machine = machine;
    this.driver = machine.gpu.driver();
    this.chunks = chunks;
  }

  long size() {
    return size + hiddenSize;
  }

  void takeInPlace() {
    inPlace = true;
    take();
  }

  void take() {
    scan = scanForGlobals();
    machine.memory.backed().forEach(each -> add(new Step.Back(each.address(), each.size())));
    machine.mirrors.all().forEach(each -> add(new Step.Pin(each.address(), each.size())));
    // These are read while the frames load the modules.
    Set<Ranges.Range> backed = new HashSet<>(machine.memory.backed());
    machine.memory.backed().forEach(each -> addWrite(each, false));
    machine.mirrors.all().forEach(each -> addWrite(each, true));
    machine.ledger.script().forEach(this::addFrame);
    machine.memory.readable().stream()
        .filter(each -> !backed.contains(each))
        .forEach(each -> addWrite(each, false));
    addHidden();
    machine.code.loaded().entrySet().forEach(this::addGlobals);
    machine.mirrors.exposedAddresses().forEach(address -> add(new Step.Expose(address)));
    machine.memory.restrictions().forEach(this::add);
    add(new Step.Counters(machine.mirrors.lastPatch()));
    try (Arena arena = Arena.ofConfined()) {
      long out = Native.allocate(arena, 2 * Long.BYTES);
      addEvents(out);
      if (size > 0 && !inPlace) {
        copyRegions(out);
      }
    }
  }

  /** Sends all the chunks, and returns those of the {@link Script}. */
  Contents store() {
    List<CompletableFuture<? extends Step>> stored =
        steps.stream().<CompletableFuture<? extends Step>>map(Supplier::get).toList();
    // Even after a failure, nothing may still be reading the copy when it is freed.
    CompletableFuture.allOf(stored.toArray(CompletableFuture[]::new)).join();
    byte[] encoded = Script.encode(stored.stream().<Step>map(CompletableFuture::join).toList());
    long script = scripts.allocateFrom(JAVA_BYTE, encoded).address();
    return chunks.store(Chunks.Side.HOST, script, encoded.length, AddressScan.NONE).join();
  }

  @Override
  public void close() {
    try {
      if (copy != 0 && side == Chunks.Side.DEVICE) {
        machine.memory.returnLoan(copy);
      } else if (copy != 0) {
        Libc.unmap(copy, size);
      }
      if (hiddenCopy != 0) {
        Libc.unmap(hiddenCopy, hiddenSize);
      }
      copy = 0;
      hiddenCopy = 0;
    } finally {
      Reference.reachabilityFence(scripts);
    }
  }

  private void add(Step step) {
    steps.add(() -> CompletableFuture.completedFuture(step));
  }

  private void addFrame(Ledger.Entry entry) {
    Image image = entry.image;
    if (image != null) {
      image.outliveItsModule();
      steps.add(
          () -> {
            Contents known = image.stored;
            return known != null && chunks.areStored(known)
                ? CompletableFuture.completedFuture(new Step.Stage(known))
                : chunks
                    .store(Chunks.Side.HOST, image.address, image.size, AddressScan.NONE)
                    .thenApply(
                        contents -> {
                          image.stored = contents;
                          return new Step.Stage(contents);
                        });
          });
    }
    add(new Step.Frame(MemorySegment.ofArray(entry.frame), entry.value));
  }

  private void addWrite(Ranges.Range range, boolean onHost) {
    long address = range.address();
    addRegion(address, range.size(), onHost, scan, contents -> new Step.Write(address, contents));
  }

  /** This is copied to the host even for a hand-over. */
  private void addHidden() {
    try (Arena arena = Arena.ofConfined()) {
      List<HiddenMemory.Piece> pieces = new HiddenMemory(arena, machine).pieces();
      hiddenSize = pieces.stream().mapToLong(piece -> aligned(piece.size())).sum();
      hiddenCopy = hiddenSize == 0 ? 0 : mapOnHost(hiddenSize);
      long next = hiddenCopy;
      for (HiddenMemory.Piece piece : pieces) {
        long start = next;
        piece.read().accept(start);
        steps.add(
            () ->
                chunks.store(Chunks.Side.HOST, start, piece.size(), scan).thenApply(piece.step()));
        next += aligned(piece.size());
      }
    }
  }

  private void addGlobals(Map.Entry<Integer, Image> loaded) {
    int owner = loaded.getKey();
    List<Image.Variable> variables = loaded.getValue().variables;
    for (Image.Variable global : variables == null ? List.<Image.Variable>of() : variables) {
      if (GlobalNames.isFixed(global.name())) {
        continue;
      }
      addRegion(
          global.address(),
          global.size(),
          false,
          loaded.getValue().initialisesAddresses ? AddressScan.NONE : scan,
          contents -> new Step.Global(owner, global.name(), global.address(), contents));
    }
  }

  private AddressScan scanForGlobals() {
    return new AddressScan(
        machine.code.loaded().values().stream()
            .flatMap(image -> Stream.ofNullable(image.variables).flatMap(List::stream))
            .map(each -> new AddressScan.Target(each.name(), each.address(), each.size()))
            .toList());
  }

  private void addRegion(
      long address, long bytes, boolean onHost, AddressScan check, Function<Contents, Step> step) {
    long offset = size;
    regions.add(new Region(address, bytes, onHost, offset));
    Chunks.Side place = onHost ? Chunks.Side.HOST : Chunks.Side.DEVICE;
    steps.add(
        () ->
            chunks
                .store(inPlace ? place : side, inPlace ? address : copy + offset, bytes, check)
                .thenApply(step));
    size += aligned(bytes);
  }

  private static long aligned(long bytes) {
    return Math.ceilDiv(bytes, ALIGNMENT) * ALIGNMENT;
  }

  private static long mapOnHost(long bytes) {
    long address = bytes < Libc.physicalMemoryBytes() / 4 * 3 ? Libc.mapLarge(bytes) : 0;
    if (address == 0) {
      throw new CudaException(Results.CUDA_ERROR_OUT_OF_MEMORY);
    }
    return address;
  }

  /** An event that has no time is simply complete, like one that was never recorded. */
  private void addEvents(long out) {
    check(driver.cuEventCreate(out, 0));
    long now = Native.getLong(out);
    try {
      check(driver.cuEventRecord(now, 0));
      check(driver.cuEventSynchronize(now));
      Handles handles = machine.handles;
      for (int event : handles.all(Kind.EVENT)) {
        if (driver.cuEventElapsedTime_v2(out, handles.real(event), now) == Results.CUDA_SUCCESS) {
          add(new Step.Event(event, Float.intBitsToFloat(Native.getInt(out)) + handles.age(event)));
        }
      }
    } finally {
      driver.cuEventDestroy_v2(now);
    }
  }

  private void copyRegions(long out) {
    check(driver.cuMemGetInfo_v2(out, out + 8));
    if (Native.getLong(out) - size > Native.getLong(out + 8) / SPARE_FRACTION) {
      copy = machine.memory.borrow(size);
    }
    side = copy != 0 ? Chunks.Side.DEVICE : Chunks.Side.HOST;
    if (copy == 0) {
      copy = mapOnHost(size);
    }
    for (Region region : regions) {
      long target = copy + region.offset;
      if (side == Chunks.Side.DEVICE) {
        check(driver.cuMemcpyAsync(target, region.address, region.size, 0));
      } else if (region.onHost) {
        Native.copy(region.address, target, region.size);
      } else {
        check(driver.cuMemcpyDtoHAsync_v2(target, region.address, region.size, 0));
      }
    }
    check(driver.cuStreamSynchronize(0));
  }
}
