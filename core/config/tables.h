// The config's keys are declared in tables, from which come the parser, the JSON Schema and
// docs/reference/config.md. A key that has a default ends its help with the sentence "The default is ...",
// which scripts/write-reference.py moves to a column of its own. Run that script after changing a table.
#pragma once

#include "core/config/config.h"
#include "core/model/format_info.h"
#include "formats/yaml/table.h"

namespace rockpack {

extern const Texts compression_names;

// This reads into the whole Config, because the waivers under `verify:` are stored in its terms.
Type<Config> verify_type(bool runs_tests);

// Wraps a field so that an unset ${VAR} in it is an error only if `is_needed`. Otherwise it stays as written.
template <class T>
Field<T> needing_variables(bool is_needed, Field<T> given) {
  given.read = [is_needed, read = given.read](const YamlNode& node, T& value, Reader& reader) {
    reader.keeps_unset_variables = !is_needed;
    read(node, value, reader);
    reader.keeps_unset_variables = false;
  };
  return given;
}
// A number of bytes, which may have a unit.
Type<std::optional<uint64_t>> size_type();
// Text of any number of lines, which are joined into one.
Type<std::string> summary_type();
// A URL with one of these schemes, or empty text.
Type<std::string> url_type(const Texts& schemes);
// Reads a list of GPUs, and complains of each name that `rules` does not know.
void read_gpus(const YamlNode& node, Texts& gpus, const Rules& rules, Reader& reader);
Type<std::vector<ChannelConfig>> channels_type();
// A list of format names, which replaces the default.
Type<Texts> formats_type(const std::vector<FormatInfo>& formats);
// The keys that a package shares with the top level.
std::vector<Field<PackageConfig>> shared_package_fields(const std::vector<FormatInfo>& formats);
Type<PackageConfig> package_type(const std::vector<FormatInfo>& formats, const Rules& rules);

}  // namespace rockpack
