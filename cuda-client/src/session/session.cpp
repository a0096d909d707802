#include "session/session.h"

#include <pthread.h>

#include "base/messages.h"
#include "gateway/settings.h"
#include "session/failure.h"
#include "session/statistics.h"

namespace yonder {
namespace {

constexpr int kHostOffsetBits = 40;

std::atomic<bool> forked{false};

[[gnu::destructor]] void reportStatistics() {
  Statistics* statistics = Statistics::active;
  Session* session = Session::find();
  if (statistics != nullptr && session != nullptr) statistics->report(session->link);
}

}  // namespace

Session::Session(const Placement& placement, AddressRange range, Lanes lanes)
    : identity(placement.device),
      range(range),
      awaitsEverything(variable("CUDA_LAUNCH_BLOCKING") == "1"),
      link(std::move(lanes), placement.nodeId),
      host(range),
      callbacks(link, host),
      device(range) {}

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
  session->link.start([session](const NoticeHeader& header, NoticeReader& reader) {
    session->onNotice(header, reader);
  });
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

void Session::onNotice(const NoticeHeader& header, NoticeReader& reader) {
  switch (header.notice) {
    case Notice::kDelivery:
      return host.receiveDelivery(header, reader);
    case Notice::kPatch:
      return host.receivePatch(reader.readBody(header));
    case Notice::kCallback:
      return callbacks.request(header.subject, header.value);
    case Notice::kFetch: {
      uint64_t address = range.hostBase() + (header.value & ((1ULL << kHostOffsetBits) - 1));
      std::string bytes = host.snapshot(address, header.value >> kHostOffsetBits);
      link.sideLane().hostWrite(address, Bytes::ofAll(bytes));
      return link.sideLane().answer(header.subject);
    }
    default:
      throw ConnectionError("it sent the unknown notice " +
                            std::to_string(static_cast<uint32_t>(header.notice)));
  }
}

}  // namespace yonder
