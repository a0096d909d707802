#include "memory/shared_pages.h"

#include <charconv>

#include "base/messages.h"

namespace yonder {
namespace {

struct SharedPages {
  bool decided = false;
  std::optional<SharedFile> file;
};

// DescriptorExchange.java is the other side. Throws std::runtime_error.
SharedFile fetch(Reply& offer) {
  if (offer.result != CUDA_SUCCESS) {
    throw ConnectionError("the worker answered with error " + std::to_string(offer.result));
  }
  char port[17] = "";
  std::to_chars(port, port + 16, offer.next(), 16);
  Socket socket = Socket::connectLocally(std::string("yonder-memory-") + port);
  SharedFile file;
  Message("fetch")
      .with("key", std::string(offer.nextString()))
      .exchange(socket, "item", Clock::now() + kSilenceLimit, &file);
  if (!file.isSealedAt(AddressRange::kHostBytes)) {
    throw ConnectionError("its file is not sealed at its size");
  }
  return file;
}

}  // namespace

const SharedFile* sharedPages(Call& call) {
  Link& link = call.session.link;
  auto& pages = call.session.part<SharedPages>();
  if (!pages.decided && !link.isJournaled() && link.sharesMemory()) {
    Reply offer = call.tryAwait(frames::yoSharePages{});
    check(link.stickyError());
    try {
      // Another thread may have asked meanwhile.
      if (!pages.decided) pages.file = fetch(offer);
      // The program can now see the device's progress before any notice tells of it.
      call.session.watches.noteOutsideNews();
    } catch (const std::runtime_error& error) {
      say(std::string("pinned memory is copied, since it cannot be shared: ") + error.what());
    }
  }
  pages.decided = true;
  return pages.file ? &*pages.file : nullptr;
}

}  // namespace yonder
