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

void Statistics::report(const Link& link) {
  constexpr size_t kLongest = 8;
  using std::to_string;
  say("calls: " + to_string(calls_[0]) + " local, " + to_string(calls_[1]) + " posted, " +
      to_string(calls_[2]) + " awaited");
  say("bytes: " + to_string(link.bytesSent()) + " sent, " + to_string(link.bytesReceived()) +
      " received, over tcp, " + (link.isRelayed() ? "relayed" : "direct"));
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
