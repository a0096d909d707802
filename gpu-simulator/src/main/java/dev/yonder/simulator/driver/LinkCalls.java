package dev.yonder.simulator.driver;

import static dev.yonder.simulator.abi.DriverCall.Needs.CONTEXT;

import dev.yonder.simulator.abi.DriverCall;
import dev.yonder.simulator.abi.DriverException;
import dev.yonder.simulator.abi.Host;
import dev.yonder.simulator.image.Image;
import java.lang.foreign.Arena;
import java.lang.foreign.MemorySegment;
import org.jspecify.annotations.Nullable;

/** A linker for one input, of PTX or a fat binary. Its output is that input's PTX. */
final class LinkCalls {
  private static final int INPUT_PTX = 1;
  private static final int INPUT_FAT_BINARY = 2;

  private static final class Link {
    final JitOptions options;
    @Nullable MemorySegment text;

    Link(JitOptions options) {
      this.options = options;
    }
  }

  private final Context context;

  LinkCalls(Context context) {
    this.context = context;
  }

  @DriverCall(CONTEXT)
  void cuLinkCreate_v2(int count, long options, long values, long linkOut) {
    Host.setLong(linkOut, context.handles.add(new Link(new JitOptions(count, options, values))));
  }

  @DriverCall
  void cuLinkAddData_v2(
      long handle,
      int type,
      long data,
      long size,
      long name,
      int count,
      long options,
      long values) {
    Link link = context.handles.get(handle, Link.class);
    if (link.text != null || (type != INPUT_PTX && type != INPUT_FAT_BINARY)) {
      throw DriverException.unsupported("linking anything but one input of PTX");
    }
    try {
      new LoadedModule(context, data, false).unload();
    } catch (DriverException refusal) {
      link.options.writeLogs(refusal.reason().orElse(""));
      throw refusal;
    }
    link.text = Arena.ofAuto().allocateFrom(Image.ptx(data, DeviceAttributes.ARCHITECTURE));
  }

  @DriverCall
  void cuLinkComplete(long handle, long imageOut, long sizeOut) {
    Link link = context.handles.get(handle, Link.class);
    MemorySegment text = link.text;
    if (text == null) {
      throw DriverException.unsupported("a link with no input");
    }
    link.options.writeInformation("info    : %d bytes of PTX".formatted(text.byteSize()));
    Host.setLong(imageOut, text.address());
    Host.setLongIfWanted(sizeOut, text.byteSize());
  }

  @DriverCall
  void cuLinkDestroy(long handle) {
    context.handles.remove(handle, Link.class);
  }
}
