/* A format in plain C: a .tar.zst that works wherever it is unpacked.
 *
 * Everything lies under one top folder, in the shape of an install prefix. The host gives each ELF file an
 * RPATH relative to itself, so the tree can move. share/tarball/NAME says what the package is. */
#include <rockpack/plugin.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SITE_PACKAGES "lib/python3/site-packages"
#define LABEL_FOLDER "share/tarball/"
#define MOST_REQUIREMENTS 256

typedef struct {
  const rockpack_host* host;
  rockpack_call* call;
} context;

/* The host copies what it is given, so text can live on the stack. */
typedef struct {
  char data[8192];
  size_t size;
} text;

static rockpack_string string_of(const char* data) { return (rockpack_string){data, strlen(data)}; }

static void fail(context self, const char* message) {
  const rockpack_diagnostic failure = {.size = sizeof failure, .message = string_of(message)};
  self.host->fail(self.call, &failure);
}

/* Returns all of `out` so far. */
__attribute__((format(printf, 3, 4))) static rockpack_string append(context self, text* out,
                                                                    const char* format, ...) {
  const size_t room = sizeof out->data - out->size;
  va_list arguments;
  va_start(arguments, format);
  const size_t added = (size_t)vsnprintf(out->data + out->size, room, format, arguments);
  va_end(arguments);
  if (added < room) {
    out->size += added;
  } else {
    fail(self, "a path or the package's label is too long");
  }
  return (rockpack_string){out->data, out->size};
}

static const rockpack_format* describe(void) {
  static const rockpack_string suffix = ROCKPACK_LITERAL(".tar.zst");
  static const rockpack_option_spec folder = {
      .size = sizeof folder,
      .type = ROCKPACK_OPTION_TEXT,
      .name = ROCKPACK_LITERAL("folder"),
      .help = ROCKPACK_LITERAL("The top folder, instead of NAME-VERSION")};
  static const rockpack_option_spec* const options[] = {&folder};
  static const rockpack_format format = {
      .size = sizeof format,
      .name = ROCKPACK_LITERAL("tarball"),
      .summary = ROCKPACK_LITERAL("A .tar.zst that runs wherever it is unpacked"),
      .suffixes = {&suffix, 1},
      .options = {options, 1}};
  return &format;
}

/* Planning */

/* A package unpacks into the folder of the packages that it needs, because its RPATHs lead there. */
static void choose_top_folder(context self, const rockpack_plan_request* request, text* top) {
  const rockpack_payload* payload = request->payload;
  if (request->siblings.count > 0) {
    append(self, top, "%s", request->siblings.items[0]->package->state.data);
  } else if (payload->options.count > 0) {
    append(self, top, "%s", payload->options.items[0]->values.items[0].data);
  } else {
    const rockpack_string name = payload->tree_name.size > 0 ? payload->tree_name : payload->name;
    append(self, top, "%s-%s", name.data, payload->version.data);
  }
  if (strchr(top->data, '/') != NULL) fail(self, "the tarball option `folder` must be a name, not a path");
}

static void add_file(context self, const text* top, rockpack_file file) {
  text path = {0};
  file.size = sizeof file;
  file.archive_path = append(self, &path, "%s/%s", top->data, file.install_path.data);
  self.host->add_file(self.call, &file);
}

/* A device package's data lies beside its host's libraries. An older rockpack's payload ends before `host`.
 */
static const char* owner_of_bundled(const rockpack_payload* payload) {
  const int has_host = payload->size > offsetof(rockpack_payload, host) && payload->host.size > 0;
  return has_host ? payload->host.data : payload->name.data;
}

static void place_entry(context self, const text* top, const rockpack_payload* payload, uint64_t index) {
  const rockpack_entry* entry = payload->entries.items[index];
  const char* name = payload->name.data;
  text path = {0};
  if (entry->area == ROCKPACK_AREA_SITE_PACKAGES) append(self, &path, SITE_PACKAGES "/");
  if (entry->area == ROCKPACK_AREA_DIST_INFO) append(self, &path, SITE_PACKAGES "/%s.dist-info/", name);
  if (entry->area == ROCKPACK_AREA_SCRIPTS) append(self, &path, "bin/");
  if (entry->area == ROCKPACK_AREA_HEADERS) append(self, &path, "include/%s/", name);
  if (entry->area == ROCKPACK_AREA_BUNDLED) append(self, &path, "lib/%s.libs/", owner_of_bundled(payload));
  add_file(self, top,
           (rockpack_file){.entry = index,
                           .install_path = append(self, &path, "%s", entry->path.data),
                           .executable = entry->executable,
                           .link_target = entry->link_target});
}

static void place_licenses(context self, const text* top, const char* package, const char* origin,
                           rockpack_license_files files) {
  for (uint64_t i = 0; i < files.count; ++i) {
    text path = {0};
    append(self, &path, "share/licenses/%s/%s%s%s", package, origin, *origin ? "/" : "",
           files.items[i]->name.data);
    add_file(self, top,
             (rockpack_file){.entry = ROCKPACK_NO_INDEX,
                             .install_path = string_of(path.data),
                             .content = files.items[i]->content});
  }
}

/* Says which Pythons a wheel is for, and adds that to the file's name. */
static void describe_python(context self, const char* wheel, text* python, text* file) {
  const char* tag = strstr(wheel, "-cp3");
  if (tag == NULL) {
    append(self, python, "any");
    return;
  }
  const long minor = strtol(tag + strlen("-cp3"), NULL, 10);
  append(self, python, "%s3.%ld", strstr(tag, "-abi3-") != NULL ? ">=" : "", minor);
  append(self, file, "%.*s", (int)(strrchr(tag, '-') - tag), tag);
}

static void plan(const rockpack_host* host, rockpack_call* call, const rockpack_plan_request* request) {
  const context self = {host, call};
  const rockpack_payload* payload = request->payload;
  const char* name = payload->name.data;
  text top = {0}, file = {0}, channel_file = {0}, platform = {0}, python = {0}, label = {0}, label_path = {0};

  choose_top_folder(self, request, &top);
  for (uint64_t i = 0; i < payload->entries.count; ++i) place_entry(self, &top, payload, i);
  place_licenses(self, &top, name, "", payload->license_files);
  for (uint64_t i = 0; i < payload->origins.count; ++i) {
    const rockpack_origin* origin = payload->origins.items[i];
    place_licenses(self, &top, name, origin->name.data, origin->license_files);
  }

  append(self, &file, "%s-%s", name, payload->version.data);
  if (payload->wheel.size > 0) describe_python(self, payload->wheel.data, &python, &file);
  append(self, &platform, "linux-%s", payload->architecture.size > 0 ? payload->architecture.data : "any");
  append(self, &file, "-%s.tar.zst", platform.data);
  append(self, &label, "name=%s\nversion=%s\nplatform=%s\npython=%s\n", name, payload->version.data,
         platform.data, python.data);

  rockpack_string required[MOST_REQUIREMENTS];
  if (request->siblings.count > MOST_REQUIREMENTS) {
    fail(self, "the package needs too many others");
    return;
  }
  for (uint64_t i = 0; i < request->siblings.count; ++i) {
    required[i] = request->siblings.items[i]->package->name;
    append(self, &label, "requires=%s\n", required[i].data);
  }
  add_file(self, &top,
           (rockpack_file){.entry = ROCKPACK_NO_INDEX,
                           .install_path = append(self, &label_path, LABEL_FOLDER "%s", name),
                           .content = host->content_of_bytes(call, string_of(label.data))});

  const rockpack_package package = {.size = sizeof package,
                                    .name = payload->name,
                                    .version = payload->version,
                                    .platform = string_of(platform.data),
                                    .python = string_of(python.data),
                                    .requirements = {required, request->siblings.count},
                                    .required_names = {required, request->siblings.count},
                                    .site_packages = string_of(python.size > 0 ? SITE_PACKAGES : ""),
                                    .file = string_of(file.data),
                                    .channel_file = append(self, &channel_file, "tarballs/%s", file.data),
                                    .pin = payload->name,
                                    .state = string_of(top.data)};
  host->set_package(call, &package);
}

/* Writing and installing */

/* A list holds pointers. One allocation has them and the members that they point at: free `items`. */
static rockpack_members make_members(context self, uint64_t count, rockpack_member** members) {
  const rockpack_member** items = calloc(count + 1, sizeof(void*) + sizeof(rockpack_member));
  if (items == NULL) {
    fail(self, "out of memory");
    return (rockpack_members){0};
  }
  *members = (rockpack_member*)(items + count);
  for (uint64_t i = 0; i < count; ++i) items[i] = *members + i;
  return (rockpack_members){items, count};
}

static void write_tarball(const rockpack_host* host, rockpack_call* call,
                          const rockpack_write_request* request) {
  rockpack_member* members = NULL;
  const rockpack_members list = make_members((context){host, call}, request->plan->files.count, &members);
  for (uint64_t i = 0; i < list.count; ++i) {
    const rockpack_file* file = request->plan->files.items[i];
    members[i] = (rockpack_member){.size = sizeof(rockpack_member),
                                   .path = file->archive_path,
                                   .content = file->content,
                                   .executable = file->executable,
                                   .link_target = file->link_target};
  }
  rockpack_archive* archive = host->archive_begin(call, ROCKPACK_TAR_ZSTD);
  host->archive_add(call, archive, list);
  host->set_artifact(call, host->archive_finish(call, archive), string_of(""));
  free((void*)list.items);
}

static void read_label(context self, const rockpack_content* content) {
  text label = {0};
  const uint64_t size = self.host->content_size(content);
  if (content == NULL || size >= sizeof label.data) {
    fail(self, "the archive has no label in " LABEL_FOLDER ", so this format did not make it");
    return;
  }
  self.host->content_read(self.call, content, 0, label.data, size);
  rockpack_string required[MOST_REQUIREMENTS];
  rockpack_package package = {.size = sizeof package, .requirements = {required, 0}};
  for (char *line = label.data, *end = NULL; (end = strchr(line, '\n')) != NULL; line = end + 1) {
    *end = '\0';
    char* value = strchr(line, '=');
    if (value == NULL) continue;
    *value++ = '\0';
    if (strcmp(line, "name") == 0) package.name = string_of(value);
    if (strcmp(line, "version") == 0) package.version = string_of(value);
    if (strcmp(line, "platform") == 0) package.platform = string_of(value);
    if (strcmp(line, "python") == 0) package.python = string_of(value);
    if (strcmp(line, "requires") == 0 && package.requirements.count < MOST_REQUIREMENTS)
      required[package.requirements.count++] = string_of(value);
  }
  package.required_names = package.requirements;
  if (package.python.size > 0) package.site_packages = string_of(SITE_PACKAGES);
  self.host->set_package(self.call, &package);
}

/* As `tar --strip-components=1` would. */
static void install(const rockpack_host* host, rockpack_call* call, const rockpack_install_request* request) {
  const context self = {host, call};
  const rockpack_members* packed = host->unpack_tar(call, request->content, string_of(""));
  if (packed == NULL) return;
  rockpack_member* members = NULL;
  const rockpack_members list = make_members(self, packed->count, &members);
  const rockpack_content* label = NULL;
  for (uint64_t i = 0; i < list.count; ++i) {
    const rockpack_member* member = packed->items[i];
    const char* slash = strchr(member->path.data, '/');
    members[i] = *member;
    members[i].size = sizeof(rockpack_member);
    if (slash != NULL) members[i].path = string_of(slash + 1);
    if (strncmp(members[i].path.data, LABEL_FOLDER, strlen(LABEL_FOLDER)) == 0) label = member->content;
    const rockpack_file file = {.size = sizeof file,
                                .entry = ROCKPACK_NO_INDEX,
                                .archive_path = member->path,
                                .install_path = members[i].path,
                                .link_target = member->link_target};
    host->add_file(call, &file);
  }
  read_label(self, label);
  host->unpack(call, list, request->prefix);
  free((void*)list.items);
}

const rockpack_plugin* rockpack_plugin_entry(void) {
  static const rockpack_plugin plugin = {.size = sizeof plugin,
                                         .abi_version = ROCKPACK_ABI_VERSION,
                                         .describe = describe,
                                         .plan = plan,
                                         .write = write_tarball,
                                         .install = install};
  return &plugin;
}
