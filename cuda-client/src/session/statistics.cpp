#include "session/statistics.h"

#include <algorithm>
#include <cstdio>
#include <vector>

#include "base/messages.h"
#include "link/link.h"

namespace yonder {

void Statistics::countWait(const char* callName, Clock::duration time) {
  std::lock_guard lock(mutex_);
  Waited& waited = waits_[callName];
  waited.count++;
  waited.time += time;
}

Statistics::Totals Statistics::totals(const Link& link) {
  std::lock_guard lock(mutex_);
  uint64_t waits = 0;
  for (const auto& [name, waited] : waits_) waits += waited.count;
  return {calls_[static_cast<int>(Travel::kPosted)], waits, requests_, link.position(),
          link.bytesReceived()};
}

void Statistics::endRange(const Link& link) {
  std::optional<Totals> start = std::exchange(atRangeStart_, std::nullopt);
  if (!start) return;
  using std::to_string;
  Totals end = totals(link);
  say("range: " + to_string(end.posted - start->posted) + " posted calls, " +
      to_string(end.waits - start->waits) + " round trips, " +
      to_string(end.requests - start->requests) + " requests from the worker, " +
      to_string(end.bytesMade - start->bytesMade) + " bytes of calls, " +
      to_string(end.bytesReceived - start->bytesReceived) + " bytes received");
}

void Statistics::report(const Link& link) {
  constexpr size_t kLongest = 8;
  using std::to_string;
  say("calls: " + to_string(calls_[0]) + " local, " + to_string(calls_[1]) + " posted, " +
      to_string(calls_[2]) + " awaited");
  say("bytes: " + to_string(link.bytesSent()) + " sent, " + to_string(link.bytesReceived()) +
      " received, over " + link.transport() + ", " + (link.isRelayed() ? "relayed" : "direct"));
  std::lock_guard lock(mutex_);
  std::vector<std::pair<std::string_view, Waited>> longest(waits_.begin(), waits_.end());
  std::ranges::sort(longest, std::greater{}, [](const auto& entry) { return entry.second.time; });
  longest.resize(std::min(longest.size(), kLongest));
  say("waited longest on:");
  for (const auto& [name, waited] : longest) {
    char line[160];
    std::snprintf(line, sizeof line, "  %10.1f ms %8s round trips  %s",
                  std::chrono::duration<double, std::milli>(waited.time).count(),
                  to_string(waited.count).c_str(), std::string(name).c_str());
    say(line);
  }
}

}  // namespace yonder
