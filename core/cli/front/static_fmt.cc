// Compiles fmt's formatter into this program, since the shared libfmt would load the shared libstdc++ too.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

namespace {

// An inline function is emitted only if something refers to it.
[[gnu::used]] std::string (*const format_function)(fmt::string_view, fmt::format_args) = &fmt::vformat;

}  // namespace
