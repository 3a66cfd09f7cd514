#include "plugins/conda/info.h"

#include <fmt/core.h>

#include "base/error.h"
#include "formats/json.h"
#include "formats/json_nesting.h"

namespace rockpack::conda {
namespace {

template <class Read>
auto parse(const std::string& text, const char* file, Read read) {
  require_shallow_json(text, fmt::format("info/{}", file));
  try {
    return read(Json::parse(text));
  } catch (const Json::exception& error) {
    throw Error(fmt::format("info/{} is malformed: {}", file, error.what()));
  }
}

// Some builders write null instead of leaving a key out.
template <class Value>
Value optional_field(const Json& object, const char* key) {
  const auto found = object.find(key);
  return found == object.end() || found->is_null() ? Value() : found->get<Value>();
}

constexpr const char* path_types[] = {"hardlink", "softlink", "directory"};

ListedPath read_listed_path(const Json& entry) {
  ListedPath listed{.path = entry.at("_path"), .sha256 = optional_field<std::string>(entry, "sha256")};
  const auto type = optional_field<std::string>(entry, "path_type");
  if (type == "softlink") listed.kind = ListedPath::Kind::symlink;
  if (type == "directory") listed.kind = ListedPath::Kind::folder;
  if (entry.value("size_in_bytes", Json()).is_number()) listed.size = entry["size_in_bytes"].get<uint64_t>();
  if (auto text = optional_field<std::string>(entry, "prefix_placeholder"); !text.empty())
    listed.placeholder = {std::move(text), optional_field<std::string>(entry, "file_mode") == "binary"};
  return listed;
}

}  // namespace

Identity parse_index_json(const std::string& text) {
  return parse(text, "index.json", [](const Json& index) {
    const Json noarch = index.value("noarch", Json());
    return Identity{
        .name = index.at("name"),
        .version = index.at("version"),
        .build = index.at("build"),
        .build_number = optional_field<int64_t>(index, "build_number"),
        .subdir = optional_field<std::string>(index, "subdir"),
        .noarch = noarch.is_string() ? noarch.get<std::string>() : (noarch == true ? "generic" : ""),
        .license = optional_field<std::string>(index, "license"),
        .depends = optional_field<Strings>(index, "depends"),
        .constrains = optional_field<Strings>(index, "constrains")};
  });
}

std::string index_json(const Identity& identity, int64_t timestamp, const std::string& base) {
  Json index = Json::parse(base);
  index["name"] = identity.name;
  index["version"] = identity.version;
  index["build"] = identity.build;
  index["build_number"] = identity.build_number;
  index["subdir"] = identity.subdir;
  index["depends"] = identity.depends;
  index["timestamp"] = timestamp * 1000;
  if (!identity.constrains.empty()) index["constrains"] = identity.constrains;
  if (!identity.noarch.empty()) index["noarch"] = identity.noarch;
  if (!identity.license.empty()) index["license"] = identity.license;
  return to_json_text(index);
}

std::string index_record(const std::string& index_json, const std::string& md5_hex) {
  Json record = Json::parse(index_json);
  record["md5"] = md5_hex;
  return record.dump();
}

std::vector<ListedPath> parse_paths_json(const std::string& text) {
  return parse(text, "paths.json", [](const Json& document) {
    if (document.value("paths_version", 1) != 1)
      throw Error("info/paths.json has a paths_version other than 1");
    std::vector<ListedPath> paths;
    for (const Json& entry : document.at("paths")) paths.push_back(read_listed_path(entry));
    return paths;
  });
}

std::string paths_json(const std::vector<ListedPath>& paths) {
  // The text is written entry by entry, since a JSON tree of them all would take many times its memory.
  std::string text = "{\"paths_version\": 1, \"paths\": [";
  for (const ListedPath& listed : paths) {
    Json entry;
    entry["_path"] = listed.path;
    entry["path_type"] = path_types[static_cast<size_t>(listed.kind)];
    if (!listed.sha256.empty()) entry["sha256"] = listed.sha256;
    if (listed.size) entry["size_in_bytes"] = *listed.size;
    if (listed.placeholder) {
      entry["prefix_placeholder"] = listed.placeholder->text;
      entry["file_mode"] = listed.placeholder->binary ? "binary" : "text";
    }
    try {
      text += (&listed == paths.data() ? "\n" : ",\n") + entry.dump();
    } catch (const Json::type_error&) {
      throw Error({.message = fmt::format("conda cannot list {}: its name is not UTF-8", listed.path),
                   .help = "rename the file, or leave it out with `omit`"});
    }
  }
  return text + "\n]}\n";
}

Strings parse_link_json(const std::string& text) {
  return parse(text, "link.json", [](const Json& link) {
    return optional_field<Strings>(optional_field<Json>(link, "noarch"), "entry_points");
  });
}

std::string link_json(const Strings& entry_points) {
  return to_json_text(
      {{"package_metadata_version", 1}, {"noarch", {{"type", "python"}, {"entry_points", entry_points}}}});
}

std::string about_json(const std::map<std::string, std::string>& fields, const Strings& gpus) {
  Json about = Json::object();
  for (const auto& [key, value] : fields) {
    if (!value.empty()) about[key] = value;
  }
  if (!gpus.empty()) about["extra"]["gpus"] = gpus;
  return to_json_text(about);
}

std::string run_exports_json(const Strings& weak) { return to_json_text({{"weak", weak}}); }

std::string edit_run_exports_json(const std::string& text,
                                  const std::function<std::string(const std::string&)>& change) {
  return parse(text, "run_exports.json", [&](Json exports) {
    // It is a list of specs, or an object of such lists. Iterating over a string visits the string itself.
    for (Json& part : exports) {
      for (Json& spec : part) spec = change(spec.get<std::string>());
    }
    return to_json_text(exports);
  });
}

}  // namespace rockpack::conda
