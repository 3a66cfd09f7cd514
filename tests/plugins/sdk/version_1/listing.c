/* A format built against the first version of the boundary, which every later rockpack must load. It makes
 * a zip of the payload. The option `fault` breaks one of the boundary's rules. */
#include <rockpack/plugin.h>
#include <stddef.h>
#include <string.h>

#ifndef ABI_VERSION
#define ABI_VERSION ROCKPACK_ABI_VERSION
#endif

static rockpack_string text(const char* bytes) { return (rockpack_string){bytes, strlen(bytes)}; }

static const rockpack_format* describe(void) {
  static const rockpack_string suffix = ROCKPACK_LITERAL(".listing");
  static const rockpack_string faults[] = {ROCKPACK_LITERAL("escape"), ROCKPACK_LITERAL("twice"),
                                           ROCKPACK_LITERAL("folder"), ROCKPACK_LITERAL("entry"),
                                           ROCKPACK_LITERAL("fail"),   ROCKPACK_LITERAL("silent"),
                                           ROCKPACK_LITERAL("range")};
  static const rockpack_option_spec fault = {sizeof fault,
                                             ROCKPACK_OPTION_TEXT,
                                             ROCKPACK_LITERAL("fault"),
                                             ROCKPACK_LITERAL("A rule to break"),
                                             {faults, sizeof faults / sizeof *faults}};
  /* Ends before `choices`, as if an older header had no such field. The host must not read it. */
  static const rockpack_option_spec width = {offsetof(rockpack_option_spec, choices),
                                             ROCKPACK_OPTION_INTEGER,
                                             ROCKPACK_LITERAL("width"),
                                             ROCKPACK_LITERAL("Any number"),
                                             {NULL, 99}};
  static const rockpack_option_spec* const options[] = {&fault, &width};
  static const rockpack_format format = {
      sizeof format, 0, ROCKPACK_LITERAL("listing"), ROCKPACK_LITERAL("A zip"), {&suffix, 1}, {options, 2}};
  return &format;
}

static int has_fault(const rockpack_payload* payload, const char* fault) {
  for (uint64_t i = 0; i < payload->options.count; ++i) {
    if (strcmp(payload->options.items[i]->values.items[0].data, fault) == 0) return 1;
  }
  return 0;
}

static void add(const rockpack_host* host, rockpack_call* call, uint64_t entry, rockpack_string path) {
  const rockpack_file file = {
      .size = sizeof file, .entry = entry, .archive_path = path, .install_path = path};
  host->add_file(call, &file);
}

static void plan(const rockpack_host* host, rockpack_call* call, const rockpack_plan_request* request) {
  const rockpack_payload* payload = request->payload;
  for (uint64_t i = 0; i < payload->entries.count; ++i) add(host, call, i, payload->entries.items[i]->path);
  if (has_fault(payload, "escape")) add(host, call, ROCKPACK_NO_INDEX, text("a/../../outside"));
  if (has_fault(payload, "twice")) add(host, call, ROCKPACK_NO_INDEX, text("share/./notes"));
  if (has_fault(payload, "folder")) add(host, call, ROCKPACK_NO_INDEX, text("share"));
  if (has_fault(payload, "entry")) add(host, call, payload->entries.count, text("more"));
  const rockpack_package package = {.size = sizeof package,
                                    .name = payload->name,
                                    .version = payload->version,
                                    .file = text("out.listing")};
  host->set_package(call, &package);
}

static void write(const rockpack_host* host, rockpack_call* call, const rockpack_write_request* request) {
  rockpack_archive* zip = host->archive_begin(call, ROCKPACK_ZIP);
  for (uint64_t i = 0; i < request->plan->files.count; ++i) {
    const rockpack_file* file = request->plan->files.items[i];
    const rockpack_member member = {
        .size = sizeof member, .path = file->archive_path, .content = file->content};
    const rockpack_member* const members[] = {&member};
    host->archive_add(call, zip, (rockpack_members){members, 1});
  }
  const rockpack_content* whole = host->archive_finish(call, zip);
  if (has_fault(request->payload, "range")) whole = host->content_slice(call, whole, 1 << 30, 1);
  if (has_fault(request->payload, "fail")) {
    const rockpack_diagnostic error = {
        .size = sizeof error, .message = text("out of ink"), .help = text("refill")};
    host->fail(call, &error);
  }
  if (!has_fault(request->payload, "silent")) host->set_artifact(call, whole, text(""));
}

const rockpack_plugin* rockpack_plugin_entry(void) {
  static const rockpack_plugin plugin = {
      .size = sizeof plugin, .abi_version = ABI_VERSION, .describe = describe, .plan = plan, .write = write};
  return &plugin;
}
