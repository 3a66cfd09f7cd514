// The interpreters that a package can be built against and tried with.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "base/content.h"
#include "base/reporter.h"
#include "formats/python_abi.h"

namespace rockpack {

struct Python {
  PythonVersion version;
  fs::path executable;  // Of its environment, which may be a virtual one.
  fs::path base_prefix;
  fs::path modules;  // The standard library's extension modules.
  std::vector<fs::path> site_folders;
  // The site folders, and the rest of sys.path, such as what .pth files add.
  std::vector<fs::path> import_folders;
  std::vector<std::string> module_suffixes;  // The endings of the extension modules that it imports.
};

class Pythons {
 public:
  // `chosen` is the user's interpreter, or empty.
  Pythons(fs::path chosen, Reporter& reporter) : chosen_(std::move(chosen)), reporter_(reporter) {}

  // If the user chose an interpreter, this returns it whether or not it suits `wanted`, and throws a usage
  // error if it does not run. Otherwise it returns the first one on PATH that suits.
  std::optional<Python> find(const PythonAbi& wanted);
  // The site-packages folders of the chosen interpreter, or else of `python3`. They are worked out from its
  // path, without running it.
  std::vector<fs::path> site_packages() const;

 private:
  const std::optional<Python>& ask(const fs::path& program);

  fs::path chosen_;
  Reporter& reporter_;
  std::mutex mutex_;
  std::map<fs::path, std::optional<Python>> answers_;
};

}  // namespace rockpack
