// Finds the middle of a case, where it meets a failover when its program is run with --interrupt.
//
// A case that calls Middle() has it there. For any other it is halfway through the lines on which
// its own thread passes a CHECK or an EXPECT. Those under a Gate, a Thread, a NoMiddle or a stream
// capture do not count, since a checkpoint needs a clean cut.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <utility>

// How far the calling thread's case has come. Other threads have no course.
class Course {
 public:
  static constexpr int kMarked = -1;

  // Only looks for the middle.
  Course() { Current() = this; }

  // Calls `rest` at a middle that an earlier run has found.
  Course(int middle, std::function<void()> rest) : middle_(middle), rest_(std::move(rest)) {
    Current() = this;
    if (middle == 0) Rest();
  }

  Course(const Course&) = delete;
  ~Course() { Current() = nullptr; }

  int FoundMiddle() const { return marked_ ? kMarked : int(lines_.size() + 1) / 2; }

  static void Pass(const char* file, int line, const std::string& call, bool succeeded) {
    Course* course = Current();
    if (course == nullptr) return;
    if (succeeded && call.find("BeginCapture") != std::string::npos) course->captures_++;
    if (course->captures_ > 0 && call.find("EndCapture") != std::string::npos) course->captures_--;
    if (course->captures_ > 0 || course->holds_ > 0) return;
    course->lines_.emplace(file, line);
    if (int(course->lines_.size()) == course->middle_) course->Rest();
  }

  static void Mark() {
    if (Course* course = Current()) {
      course->marked_ = true;
      course->Rest();
    }
  }

  static void Hold(int change) {
    if (Course* course = Current()) course->holds_ += change;
  }

 private:
  static Course*& Current() {
    static thread_local Course* current = nullptr;
    return current;
  }

  void Rest() {
    if (rest_) std::exchange(rest_, nullptr)();
  }

  int middle_ = kMarked;
  std::function<void()> rest_;
  std::set<std::pair<std::string, int>> lines_;
  int captures_ = 0;
  int holds_ = 0;
  bool marked_ = false;
};

// The failover comes here, the first time. Work may be pending, but it must be able to end: no Gate
// may be shut and no capture open.
inline void Middle() { Course::Mark(); }

// Keeps an unmarked middle out of its scope.
struct NoMiddle {
  NoMiddle() { Course::Hold(1); }
  NoMiddle(const NoMiddle&) : NoMiddle() {}
  ~NoMiddle() { Course::Hold(-1); }
};
