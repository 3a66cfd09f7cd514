// HIP, or the CUDA driver that HIP's NVIDIA platform uses. Every method throws if a call fails.
#pragma once

#include <string>

#include "runtime/probe/library.h"

namespace rockpack::probe {

struct Device {
  std::string target;
  std::string name;
};

class Runtime {
 public:
  enum class Platform { amd, nvidia };

  Runtime(Platform platform, const std::string& path);

  std::string version() const;
  int device_count() const;
  Device describe(int device) const;
  void select(int device);

  // These two use the selected device.
  void run_kernel() const;
  void load_code_object(const std::string& image) const;

 private:
  // The two platforms' functions differ in name only.
  const char* pick(const char* hip, const char* cuda) const {
    return platform_ == Platform::amd ? hip : cuda;
  }
  void* load_module(const std::string& image) const;

  Platform platform_;
  Library library_;
  std::string target_;
};

}  // namespace rockpack::probe
