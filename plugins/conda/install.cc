// Installs a package as conda does, with prefix replacement and entry points, but solves nothing and runs no
// link or activation scripts. Where a file goes depends on info/, so the files are first unpacked to a
// temporary folder inside the prefix and then renamed into place.
#include <fmt/core.h>

#include "base/error.h"
#include "base/file.h"
#include "base/text.h"
#include "formats/absolute_paths.h"
#include "formats/core_metadata.h"
#include "formats/json.h"
#include "plugins/conda/archive.h"
#include "plugins/conda/conda.h"
#include "plugins/conda/match_spec.h"
#include "plugins/conda/prefix_text.h"
#include "plugins/conda/python_target.h"

namespace rockpack::conda {
namespace {

// Creates `folder` below the prefix. A package could plant a symlink for a later one to write through, so a
// symlink on the way is followed only if it stays inside the prefix, as lib64 does.
void make_folders(const fs::path& prefix, const fs::path& folder) {
  fs::path reached = prefix;
  for (const fs::path& part : folder) {
    reached /= part;
    if (fs::is_symlink(reached)) {
      if (!fs::exists(reached) || !is_contained_path(fs::relative(reached, prefix).string()))
        throw Error(fmt::format("cannot install into {}: the symlink {} leads out of the prefix",
                                folder.string(), reached.string()));
    } else {
      fs::create_directory(reached);
    }
  }
}

void check_container(const sdk::Host& host, const sdk::InstallRequest& request) {
  if (host.read(request.content, 0, 4) != "PK\3\4")
    return host.error({"it has bytes before its first member, which pixi refuses"});
  const std::string stem = fs::path(request.archive).stem();
  for (const sdk::Member& member : host.read_zip(request.archive)) {
    const std::string wanted = member.path.substr(0, member.path.find('-') + 1) + stem;
    if (matches_any_glob({"pkg-*.tar.zst", "info-*.tar.zst"}, member.path) &&
        !member.path.starts_with(wanted))
      return host.error(
          {fmt::format("it was renamed: conda looks in it for {}, and it holds {}", wanted, member.path)});
  }
}

// Reports what installers refuse or leave broken. rockpack's own builds never have these faults, but another
// tool's package may.
void check_contents(const sdk::Host& host, const Contents& contents) {
  if (matches_glob("*[!a-z0-9_.-]*", contents.identity.name))
    host.error({fmt::format("installers refuse the name '{}'", contents.identity.name)});
  if (!Json::parse(host.text(contents.info.at("info/index.json").content)).contains("build_number"))
    host.error({"info/index.json has no build_number, which installers refuse"});
  for (const auto& [path, file] : contents.files) {
    if (matches_glob("conda-meta/*.json", path))
      host.error({path + " would be taken for the record of a package"});
    if (file.link_target.starts_with('/') && !is_install_path(file.link_target))
      host.error({fmt::format("{} is a symlink to {}, a path on the build machine", path, file.link_target)});
    if (matches_any_glob({"bin/*", "python-scripts/*"}, path) && host.read(file.content, 0, 8) == "#!python")
      host.error({path + " begins with #!python, which only the installers of wheels replace"});
  }
}

// Sets the package's site-packages. A `noarch: python` package goes into that of the `wanted` Python. Any
// other has the version in its paths.
void describe_python(const Contents& contents, const std::string& wanted, sdk::Package& package) {
  const PythonAbi declared = parse_python_abi(package.python);
  if (contents.identity.noarch == "python") {
    std::optional<PythonVersion> version = parse_python_version(wanted);
    if (!version) version = declared.oldest();
    package.site_packages = version ? version->site_packages() : "lib/python3/site-packages";
    return;
  }
  for (const auto& [path, file] : contents.files) {
    const std::optional<PythonVersion> version = python_in_path(path);
    if (!version || !path.starts_with(version->site_packages() + "/")) continue;
    package.site_packages = version->site_packages();
    // The paths fix the version. Either they or the dependencies may say that it is free-threaded.
    package.python = to_string(PythonVersion{
        .minor = version->minor,
        .free_threaded = version->free_threaded || (declared.free_threaded && !declared.with_gil)});
    return;
  }
}

// Writes the scripts for the entry points of a `noarch: python` package, which is the installer's job.
void make_commands(const sdk::Host& host, const Contents& contents, const fs::path& prefix,
                   sdk::Package& package) {
  const auto link = contents.info.find("info/link.json");
  if (link == contents.info.end()) return;
  for (const std::string& line : parse_link_json(host.text(link->second.content))) {
    const EntryPoint command = parse_entry_point(line);
    const std::string source = command_source(command);
    const std::string path = "bin/" + command.name;
    make_folders(prefix, "bin");
    write_file(prefix / path, fmt::format("#!{}/bin/python\n{}", text_placeholder, source), 0777);
    replace_placeholder(prefix / path, {text_placeholder}, prefix);
    std::erase_if(package.files, [&](const sdk::File& file) { return file.install_path == path; });
    package.files.push_back({.archive_path = path, .install_path = path, .executable = true});
  }
}

}  // namespace

sdk::Package install(const sdk::Host& host, const sdk::InstallRequest& request) {
  const fs::path prefix = fs::absolute(request.prefix);
  const TemporaryFolder unpacked(prefix);
  const Contents contents = unpack(host, request.archive, request.content, unpacked.path());
  for (const std::string& problem : problems_of(host, contents)) host.error({problem});
  if (request.archive.ends_with(".conda")) check_container(host, request);
  check_contents(host, contents);

  sdk::Package package = describe(contents.identity);
  describe_python(contents, request.python_version, package);
  const bool is_noarch = contents.identity.noarch == "python";
  for (const auto& [path, listed] : contents.listed) {
    const std::string destination = is_noarch ? noarch_install_path(path, package.site_packages) : path;
    if (listed.kind == ListedPath::Kind::folder) make_folders(prefix, destination);
    const auto file = contents.files.find(path);
    if (file == contents.files.end()) continue;
    const sdk::Member& member = file->second;
    if (listed.placeholder && member.link_target.empty())
      replace_placeholder(unpacked.path() / path, *listed.placeholder, prefix);
    make_folders(prefix, fs::path(destination).parent_path());
    fs::rename(unpacked.path() / path, prefix / destination);
    package.files.push_back({path, destination, nullptr, member.executable, member.link_target});
  }
  if (is_noarch) make_commands(host, contents, prefix, package);
  return package;
}

}  // namespace rockpack::conda
