package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.CudaException.check;
import static dev.yonder.worker.driver.Results.CUDA_ERROR_INVALID_VALUE;

import dev.yonder.protocol.transport.Native;
import dev.yonder.worker.driver.Driver;
import dev.yonder.worker.journal.UnrecoverableException;

/**
 * Sets, reads and binds texture and surface references. A setting is up to four words. A binding is
 * a resource as {@link Textures} has it, with the call's flags. For the executing thread.
 */
final class TextureReferences implements Dispatcher.TextureReferencesCalls {
  /** The settings before it are the address modes of the three dimensions. */
  private static final int FORMAT = 3;

  private static final int FILTER = 4;
  private static final int MIPMAP_FILTER = 5;
  private static final int LEVEL_BIAS = 6;
  private static final int LEVEL_CLAMP = 7;
  private static final int ANISOTROPY = 8;
  private static final int BORDER_COLOR = 9;
  private static final int FLAGS = 10;

  private final Driver driver;
  private final Handles handles;
  private final Reply reply;
  private final Textures textures;

  TextureReferences(Driver driver, Handles handles, Reply reply, Textures textures) {
    this.driver = driver;
    this.handles = handles;
    this.reply = reply;
    this.textures = textures;
  }

  @Override
  public int yoSetTextureReference(int reference, int setting, long words, int length) {
    long real = handles.real(reference);
    int first = Native.getInt(words);
    int second = Native.getInt(words + 4);
    return switch (setting) {
      case 0, 1, 2 -> driver.cuTexRefSetAddressMode(real, setting, first);
      case FORMAT -> driver.cuTexRefSetFormat(real, first, second);
      case FILTER -> driver.cuTexRefSetFilterMode(real, first);
      case MIPMAP_FILTER -> driver.cuTexRefSetMipmapFilterMode(real, first);
      case LEVEL_BIAS -> driver.cuTexRefSetMipmapLevelBias(real, Float.intBitsToFloat(first));
      case LEVEL_CLAMP ->
          driver.cuTexRefSetMipmapLevelClamp(
              real, Float.intBitsToFloat(first), Float.intBitsToFloat(second));
      case ANISOTROPY -> driver.cuTexRefSetMaxAnisotropy(real, first);
      case BORDER_COLOR -> driver.cuTexRefSetBorderColor(real, words);
      case FLAGS -> driver.cuTexRefSetFlags(real, first);
      default -> CUDA_ERROR_INVALID_VALUE;
    };
  }

  @Override
  public int yoGetTextureReference(int reference, int setting) {
    long real = handles.real(reference);
    reply.reserveSlots(2);
    long words = reply.slot(0);
    return switch (setting) {
      case 0, 1, 2 -> driver.cuTexRefGetAddressMode(words, real, setting);
      case FORMAT -> driver.cuTexRefGetFormat(words, words + 4, real);
      case FILTER -> driver.cuTexRefGetFilterMode(words, real);
      case MIPMAP_FILTER -> driver.cuTexRefGetMipmapFilterMode(words, real);
      case LEVEL_BIAS -> driver.cuTexRefGetMipmapLevelBias(words, real);
      case LEVEL_CLAMP -> driver.cuTexRefGetMipmapLevelClamp(words, words + 4, real);
      case ANISOTROPY -> driver.cuTexRefGetMaxAnisotropy(words, real);
      case BORDER_COLOR -> driver.cuTexRefGetBorderColor(words, real);
      case FLAGS -> driver.cuTexRefGetFlags(words, real);
      default -> CUDA_ERROR_INVALID_VALUE;
    };
  }

  /** Replies with the offset that fetches must add. */
  @Override
  public int yoBindTextureReference(int reference, long given, int length) {
    long real = handles.real(reference);
    int type = Native.getInt(given);
    boolean unbinds = type == Textures.LINEAR && Native.getLong(given + 8) == 0;
    long named = unbinds ? 0 : textures.named(given);
    int flags = Native.getInt(given + 136);
    reply.reserveSlots(1);
    return switch (type) {
      case Textures.ARRAY -> driver.cuTexRefSetArray(real, named, flags);
      case Textures.MIPMAP -> driver.cuTexRefSetMipmappedArray(real, named, flags);
      case Textures.LINEAR -> bindLinear(real, named, given);
      default -> bindRows(real, named, given);
    };
  }

  @Override
  public int yoBindSurfaceReference(int reference, int array, int flags) {
    return driver.cuSurfRefSetArray(
        handles.real(reference), handles.real(handles.require(array, Kind.ARRAY)), flags);
  }

  private int bindLinear(long real, long address, long given) {
    // The live reference has this format already. One that a checkpoint makes may not.
    if (reply.wasGiven() && Native.getInt(given + 20) != 0) {
      check(driver.cuTexRefSetFormat(real, Native.getInt(given + 16), Native.getInt(given + 20)));
    }
    int result =
        driver.cuTexRefSetAddress_v2(reply.slot(0), real, address, Native.getLong(given + 24));
    if (result == 0 && reply.firstValueGiven() != Native.getLong(reply.slot(0))) {
      throw new UnrecoverableException(
          "the new worker's driver binds a texture reference at another offset");
    }
    return result;
  }

  /** The reply's later slots serve as the CUDA_ARRAY_DESCRIPTOR. */
  private int bindRows(long real, long address, long given) {
    reply.add(Native.getLong(given + 24));
    reply.add(Native.getLong(given + 32));
    reply.add(Native.getLong(given + 16));
    return driver.cuTexRefSetAddress2D_v3(real, reply.slot(1), address, Native.getLong(given + 40));
  }
}
