#include "transport/transports.h"

#include "gateway/settings.h"
#include "transport/shared_memory.h"
#include "transport/tcp.h"

namespace yonder {
namespace {

struct Transport {
  const char* name;
  std::unique_ptr<Offer> (*offer)(const Route&, Message&);
};

template <class Kind>
std::unique_ptr<Offer> make(const Route& route, Message& attach) {
  return std::make_unique<Kind>(route, attach);
}

constexpr Transport kTransports[] = {{"shm", make<SharedMemoryOffer>}, {"tcp", make<TcpOffer>}};

// Empty for any. The gateway has refused a name that is no transport's.
std::string wantedTransport() {
  std::string name = variable("YONDER_TRANSPORT");
  return name == "auto" ? "" : name;
}

Refusal unavailable(const std::string& name, const std::string& reason) {
  return Refusal("the transport " + name + " cannot be had: " + reason);
}

}  // namespace

void checkTransportSettings() {
  tcpStreams();
  if (wantedTransport() == "shm" && isOn("YONDER_RELAY")) {
    throw unavailable("shm", "--relay (YONDER_RELAY) sends every byte through the gateway");
  }
}

OpenedLane openLane(Socket socket, const Route& route, Message attach, bool insist,
                    Clock::time_point deadline) {
  std::string wanted = wantedTransport();
  std::map<std::string, std::unique_ptr<Offer>> offers;
  std::string names;
  for (const Transport& transport : kTransports) {
    std::string name = transport.name;
    if (!wanted.empty() && name != wanted && (insist || name != "tcp")) continue;
    try {
      offers.emplace(name, transport.offer(route, attach));
      names += (names.empty() ? "" : ",") + name;
    } catch (const ConnectionError& error) {
      if (insist && name == wanted) throw unavailable(name, error.what());
    }
  }
  Message attached = attach.with("transports", names).exchange(socket, "attached", deadline);
  // A worker that names none is older than the choice.
  auto chosen = offers.find(attached.has("transport") ? attached.text("transport") : "tcp");
  if (chosen == offers.end()) throw unavailable(names, "the node does not have it; upgrade it");
  return {chosen->second->take(std::move(socket), attached), attached};
}

}  // namespace yonder
