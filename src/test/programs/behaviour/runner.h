// The main function of every program here. Only cases.h includes it.
//
//   PROGRAM [CASE...]                   runs all cases, or those named
//   PROGRAM --plan FILE [CASE...]       also writes where the middle of each is
//   PROGRAM --interrupt FILE [CASE...]  brings cases to those middles, prints "middle", and goes on
//                                       when it has read a line
#pragma once

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <future>
#include <list>
#include <map>
#include <set>

namespace runner {

static std::set<std::string> failed_cases;

inline void EndIfStuck() {
  const char* watched = nullptr;
  for (int seconds = 0; seconds < kCaseSeconds; seconds++) {
    if (watched != current_case) seconds = 0;
    watched = current_case;
    sleep(1);
  }
  std::printf("%s: did not end within %d s\n", watched, kCaseSeconds);
  _exit(1);
}

// What fails meanwhile counts against the case.
inline void During(const Case& each, const std::function<void()>& action) {
  current_case = each.name;
  int failures_before = failures;
  action();
  if (failures != failures_before) failed_cases.insert(each.name);
}

inline void Prepare() {
  UseDevice();
  FunctionOf(WriteRamp);
  FunctionOf(Increase);
  FunctionOf(Copy);
  FunctionOf(Linger);
}

// Returns the case's middle.
inline int RunWhole(const Case& each) {
  int middle = 0;
  During(each, [&] {
    Attempt([&] {
      Prepare();
      Course course;
      each.run();
      middle = course.FoundMiddle();
    });
    cudaGetLastError();
  });
  return middle;
}

// A case that has run up to its middle, on a thread of its own. Its destructor runs the rest.
class Resting {
 public:
  Resting(const Case& each, int middle) : case_(each) {
    During(each, [&] {
      std::future<void> arrival = arrived_.get_future();
      thread_ = std::thread([this, middle] { Run(middle); });
      arrival.wait();
    });
  }

  ~Resting() {
    During(case_, [&] {
      resumed_.set_value();
      thread_.join();
    });
  }

 private:
  void Run(int middle) {
    bool met_its_middle = false;
    Attempt([&] {
      Prepare();
      Course course(middle, [&] {
        met_its_middle = true;
        arrived_.set_value();
        resumed_.get_future().wait();
      });
      case_.run();
    });
    if (!EXPECT(met_its_middle)) arrived_.set_value();
  }

  const Case& case_;
  std::promise<void> arrived_;
  std::promise<void> resumed_;
  std::thread thread_;
};

// In the order of the source, so that a case that ends the context can still come last.
inline void RunInterrupted(const std::vector<Case>& chosen, const char* plan_file) {
  std::map<std::string, int> middles;
  std::ifstream plan(plan_file);
  for (std::string name; plan >> name;) plan >> middles[name];

  std::list<Resting> resting;
  auto interrupt = [&] {
    if (resting.empty()) return;
    current_case = "the failover";
    std::printf("middle\n");
    for (int byte = 0; byte != '\n' && byte != EOF;) byte = std::getchar();
    while (!resting.empty()) resting.pop_front();
  };
  for (const Case& each : chosen) {
    if (middles.count(each.name) == 0) {
      std::printf("%s: has no middle in %s; write that with --plan\n", each.name, plan_file);
      failed_cases.insert(each.name);
      continue;
    }
    if (each.kind == Case::kAlone) interrupt();
    resting.emplace_back(each, middles[each.name]);
    if (each.kind == Case::kAlone) interrupt();
  }
  interrupt();
}

inline std::vector<Case> Choose(const std::vector<std::string>& names, bool interrupted) {
  const char* simulate = std::getenv("YONDER_SIMULATE");
  bool simulated = simulate != nullptr && std::strcmp(simulate, "1") == 0;
  std::vector<Case> chosen;
  for (const Case& each : cases) {
    bool possible = each.kind != Case::kChild && !(each.kind == Case::kRealGpu && simulated) &&
                    !(each.kind == Case::kUnprotected && interrupted);
    bool named = std::find(names.begin(), names.end(), each.name) != names.end();
    if (names.empty() ? possible : named) chosen.push_back(each);
  }
  return chosen;
}

}  // namespace runner

int main(int count, char** arguments) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::thread(runner::EndIfStuck).detach();
  bool planning = count > 2 && std::strcmp(arguments[1], "--plan") == 0;
  bool interrupted = count > 2 && std::strcmp(arguments[1], "--interrupt") == 0;
  std::vector<std::string> names(arguments + (planning || interrupted ? 3 : 1), arguments + count);
  std::vector<Case> chosen = runner::Choose(names, interrupted);
  if (chosen.size() < names.size()) {
    std::printf("not every argument names a case\n");
    return 2;
  }

  if (interrupted) {
    runner::RunInterrupted(chosen, arguments[2]);
  } else {
    std::string plan;
    for (const Case& each : chosen) {
      plan += each.name + (" " + std::to_string(runner::RunWhole(each))) + "\n";
    }
    if (planning) std::ofstream(arguments[2]) << plan;
  }
  std::printf("%zu of %zu cases passed\n", chosen.size() - runner::failed_cases.size(),
              chosen.size());
  return runner::failed_cases.empty() ? 0 : 1;
}
