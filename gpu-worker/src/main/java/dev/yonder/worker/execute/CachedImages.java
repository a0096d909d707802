package dev.yonder.worker.execute;

import static dev.yonder.worker.driver.Results.CUDA_SUCCESS;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Stages images from the node's cache. The client has not sent such an image, and so cannot send it
 * again: it is used only once the journal has it. For the executing thread.
 */
final class CachedImages implements Dispatcher.CachedImagesCalls {
  interface Keeper {
    /** Says whether a replay of the frame with this number is now sure to have the image. */
    boolean keep(long sequence, Image image);
  }

  private final Code code;
  private final Reply reply;
  private final JournaledImages journaled;
  private @Nullable ModuleCache cache;
  private Keeper keeper = (_, _) -> false;

  CachedImages(Code code, Reply reply, Recollection recollection) {
    this.code = code;
    this.reply = reply;
    this.journaled = recollection.images;
  }

  void use(ModuleCache given, Keeper journal) {
    cache = given;
    keeper = journal;
  }

  /** A miss stages nothing, so the load that follows fails, and the client sends the image. */
  @Override
  public int yoStageCached(long size, long hashLow, long hashHigh) {
    code.dropStaged();
    journaled
        .take(reply.sequence())
        .or(() -> fromCache(new ModuleCache.Name(size, hashLow, hashHigh)))
        .ifPresent(code::stage);
    return CUDA_SUCCESS;
  }

  @Override
  public int yoCacheStaged() {
    if (cache != null) {
      cache.add(code.staged());
    }
    return CUDA_SUCCESS;
  }

  private Optional<Image> fromCache(ModuleCache.Name name) {
    Optional<Image> found = cache == null ? Optional.empty() : cache.find(name);
    if (found.isPresent() && !keeper.keep(reply.sequence(), found.get())) {
      found.get().release();
      return Optional.empty();
    }
    return found;
  }
}
