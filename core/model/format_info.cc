#include "core/model/format_info.h"

#include "base/error.h"
#include "formats/conda_spec.h"

namespace rockpack {

Requirement parse_requirement(const std::string& text, DependencyKind kind) {
  if (kind == DependencyKind::conda) return parse_conda_spec(text);
  try {
    return parse_requirement(text);
  } catch (const Error&) {
    if (kind == DependencyKind::python) throw;
    return parse_conda_spec(text);
  }
}

}  // namespace rockpack
