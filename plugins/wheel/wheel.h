// The wheel format's functions, and what they share.
#pragma once

#include <rockpack/plugin.hpp>

#include "formats/core_metadata.h"
#include "formats/python_abi.h"
#include "formats/wheel_file.h"

namespace rockpack::wheel {

sdk::Package plan(const sdk::Host& host, const sdk::PlanRequest& request);
sdk::Artifact write(const sdk::Host& host, const rockpack_plan& plan);
// For a script that add_commands made to start a program, returns that program's archive path. Returns "" for
// any other script.
std::string program_started_by(const std::string& script);

sdk::Package install(const sdk::Host& host, const sdk::InstallRequest& request);
void index(const sdk::Host& host, const std::vector<sdk::Change>& changes);
sdk::Restamped restamp(const sdk::Host& host, const sdk::RestampRequest& request);

// An index record is this line and then the wheel's METADATA.
constexpr std::string_view record_heading = "rockpack-wheel-record 1\n";

constexpr std::string_view sbom_path = "sboms/rockpack.cdx.json";
// Returns the same SBOM with the wheel of this name and version as its subject.
std::string restamp_sbom(const std::string& text, const WheelName& name);

// Where a wheel's folders go in a virtual environment.
struct Scheme {
  // `python` is "3.11" or "3.13t". It is used only if the wheel's tags leave a choice.
  Scheme(const WheelName& name, const std::string& python);

  std::string install_path(const std::string& archive_path) const;

  std::string dist_info;
  std::string data;
  std::string site_packages;
  std::string headers;
};

// Fills in everything but the package's files.
sdk::Package describe_package(const WheelName& name, const Scheme& scheme, const MailHeaders& metadata);

// The text of a file in .dist-info, or "" if there is none.
using ReadDistInfo = std::function<std::string(const std::string& name)>;
// Reports as an error each thing that pip or uv would refuse or misinstall. Returns the entry points that
// become commands.
std::vector<EntryPoint> check_for_installers(const sdk::Host& host, const WheelName& name,
                                             const Scheme& scheme, const std::vector<sdk::File>& files,
                                             const ReadDistInfo& read);

sdk::Content with_first_line(const sdk::Host& host, sdk::Content script, const std::string& line);

inline std::string file_name(const std::string& path) { return path.substr(path.rfind('/') + 1); }
// With its trailing slash; empty at the top.
inline std::string folder_of(const std::string& path) { return path.substr(0, path.rfind('/') + 1); }
// The relative path to `target` from the folder that holds `file`.
std::string path_from(const std::string& file, const std::string& target);

}  // namespace rockpack::wheel
