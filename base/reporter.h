// How a pass tells the user what it is doing. Passes never print: the command line gives them a Reporter.
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <string>

#include "base/error.h"

namespace rockpack {

// Its functions work from any thread.
class Reporter {
 public:
  virtual ~Reporter() = default;

  // A warning, or an error that does not end the command.
  virtual void diagnostic(const Diagnostic& diagnostic) = 0;
  virtual void status(const std::string& line) = 0;
  // For --verbose: a pass, a decision with its reason, or a child process.
  virtual void detail(const std::string& line) = 0;
  // Starts showing progress. Call the returned function with the number of bytes done since the last call.
  // The display ends when that function is destroyed.
  virtual std::function<void(uint64_t)> progress(const std::string& label, uint64_t total_bytes) = 0;

  void warning(Diagnostic warning);
  // Reports each distinct diagnostic once. The builds of one package for several formats and Pythons tend to
  // produce the same ones.
  void distinct_diagnostics(const std::vector<Diagnostic>& diagnostics);
};

class Stopwatch {
 public:
  double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Reports how long a pass took, however it ends.
class PassTimer {
 public:
  PassTimer(Reporter& reporter, std::string name) : reporter_(reporter), name_(std::move(name)) {}
  PassTimer(const PassTimer&) = delete;
  PassTimer& operator=(const PassTimer&) = delete;
  ~PassTimer();

 private:
  Reporter& reporter_;
  std::string name_;
  Stopwatch stopwatch_;
};

}  // namespace rockpack
