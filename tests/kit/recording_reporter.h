#pragma once

#include <mutex>
#include <string>
#include <vector>

#include "base/reporter.h"

namespace rockpack {

class RecordingReporter : public Reporter {
 public:
  std::vector<std::string> diagnostics;
  std::vector<std::string> statuses;
  std::vector<std::string> details;

  void diagnostic(const Diagnostic& diagnostic) override { record(diagnostics, to_text(diagnostic)); }
  void status(const std::string& line) override { record(statuses, line); }
  void detail(const std::string& line) override { record(details, line); }
  std::function<void(uint64_t)> progress(const std::string&, uint64_t) override {
    return [](uint64_t) {};
  }

 private:
  void record(std::vector<std::string>& lines, const std::string& line) {
    const std::scoped_lock lock(mutex_);
    lines.push_back(line);
  }

  std::mutex mutex_;
};

}  // namespace rockpack
