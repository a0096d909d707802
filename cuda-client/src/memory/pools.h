#pragma once

#include <functional>
#include <map>

#include "memory/pool.h"

namespace yonder {

// All pools, and other memory that was freed in a stream's order. Under the session's lock.
class Pools {
 public:
  struct Home {
    static Home of(const PoolProperties& properties) {
      return {properties.type, properties.location.type, properties.location.id};
    }
    auto operator<=>(const Home&) const = default;

    int32_t type;
    Location::Type location;
    int32_t id;
  };
  static constexpr Home kDevice{kAllocationPinned, Location::kDevice, 0};

  uint32_t create(Session& session, const PoolProperties& properties);
  // Fails with CUDA_ERROR_INVALID_VALUE unless the program may still use the handle.
  uint32_t idOf(Call& call, Handle handle);
  Pool& at(uint32_t id) { return *pools_.at(id); }
  void destroy(Call& call, uint32_t id);

  // Each location has these for each type of memory. With no argument, the device's own.
  uint32_t defaultPool(Session& session, const Home& home = kDevice);
  uint32_t currentPool(Session& session, const Home& home = kDevice);
  void makeCurrent(uint32_t id) { current_[Home::of(at(id).properties)] = id; }

  uint64_t allocate(Call& call, uint32_t pool, const Stream& stream, uint64_t size);

  // Runs once a wait has covered this point.
  void freeAfter(const StreamPoint& point, std::function<void(Call&)> free);

  void afterWait(Call& call, std::optional<uint32_t> stream, uint64_t workMark);

  // When memory has run out: waits for pending frees, and gives back all that is unused. Says
  // whether that may have helped.
  bool reclaim(Call& call);

 private:
  struct PendingFree {
    StreamPoint point;
    std::function<void(Call&)> free;
  };

  std::map<uint32_t, std::shared_ptr<Pool>> pools_;
  std::vector<PendingFree> pending_;
  std::map<Home, uint32_t> default_;
  std::map<Home, uint32_t> current_;
};

}  // namespace yonder
