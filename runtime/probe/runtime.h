// HIP, or the CUDA driver that HIP's NVIDIA platform uses. Every method throws if a call fails.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "runtime/probe/library.h"

namespace rockpack::probe {

struct Device {
  std::string target;
  std::string name;
};

// The stand-in GPU's count of the kernels that were launched. Null without the stand-in.
using Counter = uint64_t (*)();
Counter stand_in_counter();

class Runtime {
 public:
  enum class Platform { amd, nvidia };

  Runtime(Platform platform, const std::string& path);

  // Says that the GPU is the stand-in, which computes nothing. From then on, work only has to launch a
  // kernel, and its results are not checked.
  void expect_dispatch_only();
  bool computes() const { return dispatch_count_ == nullptr; }
  // Does `work` and waits for the device. Over the stand-in it throws if no kernel was launched.
  void launch(const std::function<void()>& work) const;

  std::string version() const;
  int device_count() const;
  Device describe(int device) const;
  void select(int device);

  const Library& library() const { return library_; }
  int major_version() const;
  // Of the selected device.
  const std::string& target() const { return target_; }

  // These use the selected device. With no image, run_kernel() builds the test kernel itself.
  void run_kernel(const std::string& image = "") const;
  // For NVIDIA, the image is a whole .nv_fatbin section.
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
  Counter dispatch_count_ = nullptr;
};

}  // namespace rockpack::probe
