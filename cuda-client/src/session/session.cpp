#include "session/session.h"

#include <pthread.h>

#include "base/messages.h"
#include "gateway/settings.h"
#include "session/failure.h"
#include "session/statistics.h"

namespace yonder {
namespace {

std::atomic<bool> forked{false};

// Within one machine, sending an image costs less than finding it and journaling it at once.
bool wantsModuleCache(const Placement& placement) {
  if (!variable("YONDER_MODULE_CACHE").empty()) return isOn("YONDER_MODULE_CACHE");
  return !placement.node.host.starts_with("127.") && placement.node.host != "localhost";
}

[[gnu::destructor]] void atExit() {
  Statistics* statistics = Statistics::active;
  Session* session = Session::find();
  if (session == nullptr) return;
  if (statistics != nullptr) statistics->report(session->link);
  session->link.sayGoodbye();
}

}  // namespace

Session::Session(const Placement& placement, AddressRange range, Lanes lanes)
    : identity(placement.device),
      range(range),
      awaitsEverything(variable("CUDA_LAUNCH_BLOCKING") == "1"),
      usesModuleCache(wantsModuleCache(placement)),
      link(placement, std::move(lanes)),
      host(range),
      callbacks(link, host, range),
      device(range) {
  contexts[kPrimaryContext].id = 1;
}

Result Session::initialize() {
  if (forked) return CUDA_ERROR_NOT_INITIALIZED;
  static const Result kResult = [] {
    try {
      return connect();
    } catch (const std::runtime_error& error) {
      say(error.what());
      return CUDA_ERROR_NO_DEVICE;
    }
  }();
  return kResult;
}

Result Session::connect() {
  if (isOn("YONDER_STATS")) Statistics::active = new Statistics;
  // A program that is told to use no GPU takes none.
  if (!isVisible("") && !variable("CUDA_VISIBLE_DEVICES").starts_with("GPU-")) {
    return CUDA_ERROR_NO_DEVICE;
  }
  Placement placement = place();
  AddressRange range = AddressRange::reserve(placement.part);
  placement.attach.with("range.base", range.base)
      .with("range.device", AddressRange::kDeviceBytes)
      .with("range.host", AddressRange::kHostBytes);
  Lanes lanes = attach(placement);
  if (!isVisible(placement.device.uuidText())) return CUDA_ERROR_NO_DEVICE;
  if (placement.device.simulated && !isOn("YONDER_SIMULATE")) {
    say("the GPU on node " + placement.nodeId + " is simulated");
  }

  auto* session = new Session(placement, range, std::move(lanes));
  session->link.start(*session);
  session->callbacks.start();
  Link::Waiter waiter;
  session->link.request(frames::yoDescribeDevice{}, waiter);
  session->link.wait(waiter);
  thisThread.travel = Travel::kAwaited;
  if (waiter.reply.result != CUDA_SUCCESS) return waiter.reply.result;
  session->facts = DeviceFacts(waiter.reply, session->identity);

  // As natively, a child cannot use its parent's GPU.
  pthread_atfork(nullptr, nullptr, [] {
    forked = true;
    if (Session* inherited = instance_.exchange(nullptr)) inherited->link.closeInChild();
  });
  instance_ = session;
  return CUDA_SUCCESS;
}

Session& Session::get() {
  Session* session = find();
  if (session == nullptr) fail(CUDA_ERROR_NOT_INITIALIZED);
  return *session;
}

std::string Session::onNotice(const NoticeHeader& header, NoticeReader& reader) {
  watches.noteNews();
  std::string patch;
  switch (header.notice) {
    case Notice::kDelivery:
      host.receiveDelivery(header, reader);
      break;
    case Notice::kPatch:
      patch = reader.readBody(header);
      host.receivePatch(patch);
      break;
    case Notice::kCallback:
    case Notice::kFetch:
      if (header.length != 0) {
        Reply body;
        body.body = reader.readBody(header);
        if (callbacks.attachToAnswer(body.next(), header)) break;
      }
      if (Statistics* statistics = Statistics::active) statistics->countRequest();
      callbacks.request(header);
      break;
    default:
      throw ProtocolError("it sent the unknown notice " +
                          std::to_string(static_cast<uint32_t>(header.notice)));
  }
  return patch;
}

}  // namespace yonder
