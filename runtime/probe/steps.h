// Takes the steps of a job in this process, and reports each.
#pragma once

#include <unistd.h>

#include <optional>

#include "runtime/probe/runtime.h"

namespace rockpack::probe {

class Steps {
 public:
  explicit Steps(const std::string& job_file);

  // Takes steps until the job ends, or until one is for Python. The next call assumes that Python has taken
  // that one.
  void advance();
  // Ends the process with status 0 or, if a step has failed and there is no report to say so, with 1.
  // Destructors run only if the job asks for that.
  [[noreturn]] void exit() const;

 private:
  void tell(std::string_view event, std::string_view subject = "", std::string_view text = "") const;
  void take(const std::string& verb, const std::string& subject);
  void note_float_mode(const std::string& subject);
  Runtime& runtime();
  const Library& library() const;
  void list_devices();
  void require_served(const std::string& path);

  Pairs steps_;
  size_t next_ = 0;
  pid_t process_ = getpid();
  uint64_t float_mode_;
  bool has_unreported_failure_ = false;
  bool exits_normally_ = false;
  std::optional<Runtime> runtime_;
  std::optional<Library> library_;
};

}  // namespace rockpack::probe
