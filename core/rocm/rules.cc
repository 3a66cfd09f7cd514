#include "core/rocm/rules.h"

#include "base/lists.h"
#include "base/text.h"

namespace rockpack {
namespace {

constexpr std::string_view gpus_yaml =
#include "embedded/gpus.yaml.inc"
    ;
constexpr std::string_view libraries_yaml =
#include "embedded/libraries.yaml.inc"
    ;

Type<GpuDevice> gpu_device() {
  using D = GpuDevice;
  const auto parse = [](const std::string& given) {
    const auto number = parse_integer(given);
    if (number < 1 || number > 0xffff) throw Error("this has to be from 1 to 65535");
    return number;
  };
  const Type<uint32_t> number = scalar<uint32_t>(parse, {.kind = Shape::Kind::integer});
  return record<D>({
      field("pci_id", &D::pci_id, number, "The PCI device ID, such as `0x74a1`"),
      field("compute_units", &D::compute_units, number,
            "The number of compute units in all of its XCCs. The default is `64`"),
      field("xccs", &D::xccs, number, "The number of compute dies (XCCs). The default is `1`"),
      field("lds_kb", &D::lds_kb, number, "The size of the local data share, in KiB. The default is `64`"),
      field("engines", &D::engines, number,
            "The number of shader engines in all of its XCCs. The default is `4`"),
      field("memory_gb", &D::memory_gb, number, "The size of its memory, in GiB. The default is `16`"),
      field("firmware", &D::firmware, number, "The version of its packet processor's firmware"),
      field("sdma_firmware", &D::sdma_firmware, number, "The version of its copy engines' firmware"),
  });
}

Type<GpuRule> gpu_rule() {
  using R = GpuRule;
  return record<R>({
      required(field("name", &R::name, text(), "The target, such as gfx942")),
      field("machine", &R::machine, scalar<uint32_t>(parse_integer, {.kind = Shape::Kind::integer}),
            "Its number in a code object's e_flags"),
      field("aliases", &R::aliases, texts(), "The names of products that have this target"),
      field("features", &R::features, names(), "Which of xnack and sramecc it has"),
      field("covers", &R::covers, names(), "For a generic target, the GPUs that run its code"),
      field("device", &R::device, gpu_device(),
            "The product that the stand-in GPU describes. For a known target, a key that you leave out keeps "
            "its built-in value"),
  });
}

Type<FamilyRule> family_rule() {
  using R = FamilyRule;
  return record<R>({
      required(field("name", &R::name, text(), "The family's name")),
      required(field("members", &R::members, names(), "The GPUs or other families that belong to it")),
  });
}

Type<LibraryRule> library_rule() {
  using R = LibraryRule;
  const auto take_required_data = [](const YamlNode&, R& rule, Reader&) {
    for (const std::string& pattern : rule.required_data) add_once(rule.data, pattern);
  };
  return record<R>(
      {
          required(field("match", &R::match, text(), "A glob of the library's name")),
          field("rocm", &R::rocm, boolean(),
                "Whether it is part of ROCm, so that it keeps its name and `runtime` applies to it. The "
                "default is `true`"),
          field("opens", &R::opens, texts(),
                "Globs of libraries that it opens by name and cannot do without"),
          field("may_open", &R::may_open, texts(),
                "Globs of libraries that it opens by name if they are there"),
          field("data", &R::data, texts(), "Files and folders that it finds relative to its own folder"),
          field("required_data", &R::required_data, texts(),
                "Like `data`, for files that it cannot work without. Each item must match something"),
          field("headers", &R::headers, texts(),
                "Folders of the tree's include/ that it compiles kernels against at run time"),
          field("environment", &R::environment, variable_settings_type(),
                "Variables to set when it is loaded. `NAME: path` is relative to its folder, and `NAME: "
                "{value: TEXT}` sets a fixed value"),
          field("lacks_gpus", &R::lacks_gpus, names(), "Targets that it leaves out on purpose"),
          field("only_gpus", &R::only_gpus, names(), "The only targets that it is meant to have"),
          field("partial", &R::partial, boolean(),
                "Whether its bundles of Composable Kernel may lack a GPU. The default is `false`"),
      },
      take_required_data);
}

Type<ComponentRule> component_rule() {
  using R = ComponentRule;
  return record<R>({
      required(field("name", &R::name, text(), "The name to give in a package's `components`")),
      field("libraries", &R::libraries, texts(), "Globs of names in the tree's library folder"),
      field("files", &R::files, texts(),
            "Globs of other paths in the tree, where `{lib}` stands for the library folder"),
      field("devel", &R::devel, texts(),
            "Globs of the paths that NAME-devel takes. The first is its headers, and a tree without those "
            "does not have that component"),
  });
}

Type<SymbolRule> symbol_rule() {
  using R = SymbolRule;
  return record<R>({
      required(field("match", &R::match, text(), "A glob of the symbol's name")),
      field("since", &R::since, text(), "The HIP release that brought it"),
      field("until", &R::until, text(), "The HIP release that removed it"),
      field("note", &R::note, text(), "What to tell a user who lacks it"),
  });
}

// A mapping holds a fixed value, and anything else is one path or several.
Type<VariableSetting> variable_setting() {
  using S = VariableSetting;
  const Type<S> fixed = record<S>({
      required(field("value", &S::value, scalar<std::optional<std::string>>(std::identity()),
                     "The fixed text to set the variable to")),
  });
  return {{.kind = Shape::Kind::either, .parts = {texts().shape, fixed.shape}},
          [fixed](const YamlNode& node, S& setting, Reader& reader) {
            if (node.kind == YamlNode::Kind::mapping) return fixed.read(node, setting, reader);
            texts().read(node, setting.paths, reader);
          }};
}

}  // namespace

Type<VariableSettings> variable_settings_type() {
  const Type<VariableSettings> settings = map_of(variable_setting());
  return {settings.shape, [settings](const YamlNode& node, VariableSettings& variables, Reader& reader) {
            settings.read(node, variables, reader);
            for (const YamlNode& key : node.keys) {
              if (matches_glob("[A-Za-z_]*", key.text) && !matches_glob("*[!A-Za-z0-9_]*", key.text))
                continue;
              reader.complain(key, {.message = "'" + key.text + "' cannot be a variable's name",
                                    .help = "use ASCII letters, digits and `_`"});
            }
          }};
}

Type<Rules> rules_type() {
  return record<Rules>({
      field("gpus", &Rules::gpus, list_of(gpu_rule()), "GPU targets to add, or to say more about"),
      field("families", &Rules::families, list_of(family_rule()), "Names for sets of targets"),
      field("libraries", &Rules::libraries, list_of(library_rule()),
            "What libraries need besides those that they link to. Every rule that matches applies"),
      field("components", &Rules::components, list_of(component_rule()), "Parts of a ROCm tree"),
      field("symbols", &Rules::symbols, list_of(symbol_rule()),
            "Symbols that came or went with a HIP release"),
      field("host_libraries", &Rules::host_libraries, texts(),
            "Globs of libraries that are left to the system, such as drivers"),
  });
}

const Rules& builtin_rules() {
  static const Rules builtin = [] {
    Rules rules;
    read_builtin("gpus.yaml", gpus_yaml, rules_type(), rules);
    read_builtin("libraries.yaml", libraries_yaml, rules_type(), rules);
    return rules;
  }();
  return builtin;
}

Rules with_builtin_rules(const Rules& added) {
  Rules rules = builtin_rules();
  append(rules.gpus, added.gpus);
  append(rules.families, added.families);
  append(rules.libraries, added.libraries);
  append(rules.components, added.components);
  append(rules.symbols, added.symbols);
  append(rules.host_libraries, added.host_libraries);
  return rules;
}

}  // namespace rockpack
