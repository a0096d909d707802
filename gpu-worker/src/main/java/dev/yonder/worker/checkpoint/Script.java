package dev.yonder.worker.checkpoint;

import static java.lang.foreign.ValueLayout.JAVA_BYTE;

import dev.yonder.worker.checkpoint.Step.Contents;
import dev.yonder.worker.journal.UnrecoverableException;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.lang.foreign.MemorySegment;
import java.util.ArrayList;
import java.util.List;

/**
 * A script's bytes: for each step a tag, and then its fields as {@link DataOutputStream} writes
 * them. The manifest's version covers this format, and tags are append-only.
 */
public final class Script {
  private static final int BACK = 1;
  private static final int PIN = 2;
  private static final int STAGE = 3;
  private static final int FRAME = 4;
  private static final int WRITE = 5;
  private static final int GLOBAL = 6;
  private static final int EXPOSE = 7;
  private static final int EVENT = 8;
  private static final int COUNTERS = 9;
  private static final int PHYSICAL = 10;
  private static final int ARRAY_PART = 11;
  private static final int ACCESS = 12;

  private Script() {}

  public static byte[] encode(List<Step> steps) {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (DataOutputStream out = new DataOutputStream(bytes)) {
      for (Step step : steps) {
        write(out, step);
      }
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return bytes.toByteArray();
  }

  public static List<Step> decode(byte[] bytes) {
    List<Step> steps = new ArrayList<>();
    try (DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes))) {
      while (in.available() > 0) {
        steps.add(read(in));
      }
    } catch (IOException e) {
      throw new UnrecoverableException("the checkpoint's script is damaged: " + e);
    }
    return steps;
  }

  private static void write(DataOutputStream out, Step step) throws IOException {
    switch (step) {
      case Step.Back(long address, long size) -> write(out, BACK, address, size);
      case Step.Pin(long address, long size) -> write(out, PIN, address, size);
      case Step.Expose(long address) -> write(out, EXPOSE, address);
      case Step.Counters(long patch) -> write(out, COUNTERS, patch, 0);
      case Step.Event(int handle, float age) ->
          write(out, EVENT, handle, Float.floatToIntBits(age));
      case Step.Stage(Contents image) -> {
        write(out, STAGE);
        write(out, image);
      }
      case Step.Frame(MemorySegment frame, long value) -> {
        write(out, FRAME, frame.byteSize());
        out.write(frame.toArray(JAVA_BYTE));
        out.writeLong(value);
      }
      case Step.Write(long address, Contents contents) -> {
        write(out, WRITE, address);
        write(out, contents);
      }
      case Step.Access(long address, long size, int flags) ->
          write(out, ACCESS, address, size, flags);
      case Step.Physical(int handle, Contents contents) -> {
        write(out, PHYSICAL, handle);
        write(out, contents);
      }
      case Step.ArrayPart(int handle, int index, Contents contents) -> {
        write(out, ARRAY_PART, handle, index);
        write(out, contents);
      }
      case Step.Global(int owner, String name, long address, Contents contents) -> {
        write(out, GLOBAL, owner);
        out.writeUTF(name);
        out.writeLong(address);
        write(out, contents);
      }
    }
  }

  private static void write(DataOutputStream out, int tag, long... values) throws IOException {
    out.writeByte(tag);
    for (long value : values) {
      out.writeLong(value);
    }
  }

  private static void write(DataOutputStream out, Contents contents) throws IOException {
    out.writeLong(contents.size());
    for (String key : contents.keys()) {
      out.writeUTF(key);
    }
  }

  private static Step read(DataInputStream in) throws IOException {
    int tag = in.readByte();
    return switch (tag) {
      case BACK -> new Step.Back(in.readLong(), in.readLong());
      case PIN -> new Step.Pin(in.readLong(), in.readLong());
      case STAGE -> new Step.Stage(readContents(in));
      case FRAME ->
          new Step.Frame(MemorySegment.ofArray(in.readNBytes((int) in.readLong())), in.readLong());
      case WRITE -> new Step.Write(in.readLong(), readContents(in));
      case GLOBAL ->
          new Step.Global((int) in.readLong(), in.readUTF(), in.readLong(), readContents(in));
      case EXPOSE -> new Step.Expose(in.readLong());
      case EVENT -> new Step.Event((int) in.readLong(), Float.intBitsToFloat((int) in.readLong()));
      case COUNTERS -> {
        long lastPatch = in.readLong();
        in.skipNBytes(Long.BYTES); // No longer used.
        yield new Step.Counters(lastPatch);
      }
      case PHYSICAL -> new Step.Physical((int) in.readLong(), readContents(in));
      case ARRAY_PART ->
          new Step.ArrayPart((int) in.readLong(), (int) in.readLong(), readContents(in));
      case ACCESS -> new Step.Access(in.readLong(), in.readLong(), (int) in.readLong());
      default -> throw new IOException("unknown step " + tag);
    };
  }

  private static Contents readContents(DataInputStream in) throws IOException {
    long size = in.readLong();
    List<String> keys = new ArrayList<>();
    for (long offset = 0; offset < size; offset += Chunks.BYTES) {
      keys.add(in.readUTF());
    }
    return new Contents(size, keys);
  }
}
