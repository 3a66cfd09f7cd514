// The JSON files of a package's info/ folder (CEP 34). Parsers throw, naming the file, if it is malformed.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace rockpack::conda {

using Strings = std::vector<std::string>;

// index.json
struct Identity {
  std::string name;
  std::string version;
  std::string build;
  int64_t build_number = 0;
  std::string subdir;
  std::string noarch;  // "python" if the installer chooses site-packages; "generic"; or empty.
  std::string license;
  Strings depends;
  Strings constrains;

  std::string stem() const { return name + "-" + version + "-" + build; }
};

Identity parse_index_json(const std::string& text);
// Writes the identity over the JSON object `base`, whose other keys are kept. `timestamp` is in seconds.
std::string index_json(const Identity& identity, int64_t timestamp, const std::string& base = "{}");
// What a channel's index needs to know besides the archive's size and SHA-256.
std::string index_record(const std::string& index_json, const std::string& md5_hex);

// Text that an installer replaces with its prefix.
struct Placeholder {
  std::string text;
  bool binary = false;
};

// One entry of paths.json.
struct ListedPath {
  enum class Kind { file, symlink, folder };

  std::string path;
  Kind kind = Kind::file;
  std::string sha256;  // Hex; empty if it is not given.
  std::optional<uint64_t> size;
  std::optional<Placeholder> placeholder;
};

std::vector<ListedPath> parse_paths_json(const std::string& text);
std::string paths_json(const std::vector<ListedPath>& paths);

// link.json names the commands that an installer makes: "name = module:function".
Strings parse_link_json(const std::string& text);
std::string link_json(const Strings& entry_points);

// Fields with an empty value are left out.
std::string about_json(const std::map<std::string, std::string>& fields, const Strings& gpus);

std::string run_exports_json(const Strings& weak);
std::string edit_run_exports_json(const std::string& text,
                                  const std::function<std::string(const std::string&)>& change);

}  // namespace rockpack::conda
