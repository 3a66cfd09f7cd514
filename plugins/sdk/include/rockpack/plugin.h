/* The boundary between rockpack and a package format. Plugins choose; the host edits ELF and moves bytes.
 *
 * Growth    Every struct but the string and the lists begins with its size, which its maker sets, and only
 *           grows at the end. A field past that size reads as zero. Lists of structs hold pointers.
 * Lifetime  What the host gives (requests, lists, handles) lasts until the plugin's function returns, and
 *           is never freed by the plugin. What the plugin gives is copied before the service returns.
 * Threads   The host may run a plugin's functions on several threads at once, each with its own `call`.
 *           A call's services are used from the thread that it came on, except where a service says so.
 * Failure   Nothing is thrown or jumped across. A service that fails returns NULL or 0, and fails the call
 *           with its own message. Services then do nothing, so a plugin need only check what it reads.
 */
#ifndef ROCKPACK_PLUGIN_H
#define ROCKPACK_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ROCKPACK_ABI_VERSION 1

/* The host's own strings also have a NUL after their last byte. A plugin's need none. */
typedef struct rockpack_string {
  const char* data;
  uint64_t size;
} rockpack_string;

/* An initializer for a string literal. */
#define ROCKPACK_LITERAL(text) {text, sizeof(text) - 1}

#define ROCKPACK_LIST(name, item) \
  typedef struct name {           \
    item const* items;            \
    uint64_t count;               \
  } name

ROCKPACK_LIST(rockpack_strings, rockpack_string);

typedef struct rockpack_call rockpack_call;       /* One run of one of the plugin's functions. */
typedef struct rockpack_content rockpack_content; /* Bytes of any size, never held whole. */
typedef struct rockpack_archive rockpack_archive; /* An archive that is being written. */

/* The payload: what goes into a package, and why. */

#define ROCKPACK_NO_INDEX UINT64_MAX

enum rockpack_area {
  ROCKPACK_AREA_SITE_PACKAGES, /* An input wheel's root, purelib and platlib. */
  ROCKPACK_AREA_SCRIPTS,       /* Its .data/scripts. */
  ROCKPACK_AREA_HEADERS,       /* Its .data/headers. */
  ROCKPACK_AREA_DATA,          /* Its .data/data. */
  ROCKPACK_AREA_DIST_INFO,     /* Its .dist-info, RECORD aside. */
  ROCKPACK_AREA_PREFIX,        /* An install prefix. */
  ROCKPACK_AREA_BUNDLED        /* Libraries and their data, in the shape lib/..., share/... */
};

enum rockpack_provider_kind {
  ROCKPACK_PROVIDER_PAYLOAD,             /* `entry` of this package. */
  ROCKPACK_PROVIDER_SIBLING,             /* `entry` of `package`, which the same build makes. */
  ROCKPACK_PROVIDER_PYTHON_DISTRIBUTION, /* `path` in site-packages, owned by `package`. */
  ROCKPACK_PROVIDER_CONDA_PACKAGE,       /* `path` in the prefix, owned by `package`. */
  ROCKPACK_PROVIDER_PLATFORM,            /* Every host has it. */
  ROCKPACK_PROVIDER_EXTERNAL             /* The user declared that it comes from elsewhere. */
};

/* Who supplies a file at run time. */
typedef struct rockpack_provider {
  uint32_t size;
  uint32_t kind; /* rockpack_provider_kind */
  uint64_t entry;
  rockpack_string package;
  rockpack_string path;
} rockpack_provider;

/* A library that an ELF file uses. */
typedef struct rockpack_link {
  uint32_t size;
  uint32_t opened_by_name; /* Rather than NEEDED. */
  rockpack_string name;
  const rockpack_provider* provider;
} rockpack_link;
ROCKPACK_LIST(rockpack_links, const rockpack_link*);

typedef struct rockpack_version_need {
  uint32_t size;
  rockpack_string library;
  rockpack_strings versions; /* "GLIBC_2.34" */
} rockpack_version_need;
ROCKPACK_LIST(rockpack_version_needs, const rockpack_version_need*);

enum rockpack_elf_kind {
  ROCKPACK_ELF_SHARED_LIBRARY,
  ROCKPACK_ELF_EXECUTABLE,
  ROCKPACK_ELF_STATIC_EXECUTABLE,
  ROCKPACK_ELF_DEVICE_CODE,
  ROCKPACK_ELF_OTHER
};

typedef struct rockpack_elf {
  uint32_t size;
  uint32_t kind; /* rockpack_elf_kind */
  rockpack_string architecture;
  rockpack_string soname;
  rockpack_strings needed;
  rockpack_version_needs version_needs;
  uint64_t x86_isa_needed; /* GNU_PROPERTY_X86_ISA_1_NEEDED */
  /* For a bundled library: a `new_soname` that no different library has, in any package. Empty for one that
   * must keep its name. */
  rockpack_string unique_name;
} rockpack_elf;

typedef struct rockpack_license_file {
  uint32_t size;
  rockpack_string name;
  const rockpack_content* content;
} rockpack_license_file;
ROCKPACK_LIST(rockpack_license_files, const rockpack_license_file*);

/* The system or conda package that files were taken from. */
typedef struct rockpack_origin {
  uint32_t size;
  rockpack_string name;
  rockpack_string version;
  rockpack_string purl;
  rockpack_string license; /* As its package manager states it; may be empty. */
  rockpack_license_files license_files;
} rockpack_origin;
ROCKPACK_LIST(rockpack_origins, const rockpack_origin*);

typedef struct rockpack_entry {
  uint32_t size;
  uint32_t area; /* rockpack_area: what `path` is relative to. */
  rockpack_string path;
  const rockpack_content* content; /* Before any ELF edit. */
  uint32_t executable;
  uint32_t keeps_name;         /* Programs ask for it by this name, so it must stay reachable under it. */
  uint32_t is_rocm;            /* Never renamed. */
  rockpack_string link_target; /* For a symlink, which is relative and has empty content. */
  const rockpack_provider* resolves_to; /* The file that a symlink leads to, if a package has it. */
  const rockpack_elf* elf;              /* NULL for other files. */
  rockpack_links links;
  uint64_t origin; /* In the payload's origins, or ROCKPACK_NO_INDEX. */
} rockpack_entry;
ROCKPACK_LIST(rockpack_entries, const rockpack_entry*);

/* Another package that this one needs at run time. */
typedef struct rockpack_dependency {
  uint32_t size;
  uint32_t kind; /* rockpack_provider_kind */
  rockpack_string name;
  rockpack_string version;
  rockpack_string build; /* A conda package's build string. */
  /* The versions that will do, as PEP 440 writes them: ">=2.14,<2.15". Empty if only `version` will. */
  rockpack_string limits;
} rockpack_dependency;
ROCKPACK_LIST(rockpack_dependencies, const rockpack_dependency*);

/* An option that the user set, already checked against its spec. One that is no list has one value, and a
 * boolean's is "true" or "false". */
typedef struct rockpack_option {
  uint32_t size;
  rockpack_string name;
  rockpack_strings values;
} rockpack_option;
ROCKPACK_LIST(rockpack_options, const rockpack_option*);

/* The package that has a host's code and data for one GPU. */
typedef struct rockpack_device_package {
  uint32_t size;
  rockpack_string gpu; /* "gfx942" */
  rockpack_string name;
} rockpack_device_package;
ROCKPACK_LIST(rockpack_device_packages, const rockpack_device_package*);

enum rockpack_role { ROCKPACK_ROLE_APPLICATION, ROCKPACK_ROLE_RUNTIME, ROCKPACK_ROLE_DEVEL };

typedef struct rockpack_payload {
  uint32_t size;
  uint32_t role; /* rockpack_role */
  rockpack_string name;
  rockpack_string version; /* As the user spelt it. */
  rockpack_string summary;
  rockpack_string license; /* An SPDX expression; may be empty. */
  rockpack_license_files license_files;
  rockpack_string homepage;
  rockpack_string wheel;        /* The input's file name, if it is a wheel. */
  rockpack_string architecture; /* "x86_64"; empty with no native code. */
  rockpack_strings gpus;
  uint32_t gpu_variant;            /* One of the builds of --each-gpu. */
  rockpack_string tree_name;       /* Shared by prefix packages that belong in one tree. */
  rockpack_strings build_prefixes; /* Where the prefix files were; text files may name these. */
  rockpack_entries entries;
  rockpack_origins origins;
  rockpack_dependencies dependencies;
  rockpack_options options;
  /* With --split-gpus. A host does not depend on its device packages, but may offer them. */
  rockpack_device_packages device_packages;
  /* A device package's host, which is its first sibling. Each entry has to go where the host's would. */
  rockpack_string host;
} rockpack_payload;

/* The plan: where everything goes. */

typedef struct rockpack_file {
  uint32_t size;
  uint32_t executable;
  uint64_t entry; /* In the payload, or ROCKPACK_NO_INDEX for a file that the plugin makes. */
  rockpack_string archive_path;
  rockpack_string install_path;    /* Relative to the environment's prefix. RPATHs are computed from it. */
  const rockpack_content* content; /* In a plan, NULL means the entry's own. To `write`, it comes edited. */
  rockpack_string link_target;     /* Makes it a symlink. */
  rockpack_string new_soname;      /* Renames a library. Files that need it follow. */
  /* Makes it a tiny library that needs this one, of the payload or a sibling: a second name, not a copy. */
  const rockpack_provider* stub_for;
} rockpack_file;
ROCKPACK_LIST(rockpack_files, const rockpack_file*);

/* A package's `python` is one of these:
 *   ""          It needs no Python.            "any"        Any Python 3.
 *   "3.13"      That version, with the GIL.    ">=3.11"     That version or later: abi3, or no native code.
 *   "3.13t"     That version, free-threaded.   ">=3.15t"    That version or later, free-threaded: abi3t.
 *   "3.13[t]"   Either build of it.            ">=3.15[t]"  That version or later, in either build.
 *   "pypy3.11"  That version of another implementation. */
typedef struct rockpack_package {
  uint32_t size;
  rockpack_string name;
  rockpack_string version;         /* In the format's spelling. */
  rockpack_string platform;        /* "manylinux_2_28_x86_64", "linux-64" */
  rockpack_string glibc;           /* The oldest that it claims to run on, if it makes a claim. */
  rockpack_string python;          /* The Pythons that it is for, spelt as above. */
  rockpack_strings requirements;   /* In the format's spelling. */
  rockpack_strings required_names; /* Their names alone, without the optional ones. */
  rockpack_string site_packages;   /* Relative to the prefix, if it has Python files. */
  rockpack_string file;            /* The archive's path in the dist. */
  rockpack_string channel_file;    /* Its path in a channel. Empty means `file`. */
  rockpack_string pin;             /* The requirement by which a sibling asks for exactly this build. */
  rockpack_string state;           /* The plugin's own notes, from `plan` to `write`. */
} rockpack_package;

typedef struct rockpack_plan {
  uint32_t size;
  const rockpack_package* package;
  rockpack_files files;
} rockpack_plan;
ROCKPACK_LIST(rockpack_plans, const rockpack_plan*);

/* What services take and give. */

enum rockpack_severity { ROCKPACK_ERROR, ROCKPACK_WARNING };

typedef struct rockpack_diagnostic {
  uint32_t size;
  uint32_t severity;       /* rockpack_severity */
  rockpack_string message; /* What is wrong, and where. */
  rockpack_strings notes;
  rockpack_string help; /* How to fix it. */
} rockpack_diagnostic;

typedef struct rockpack_member {
  uint32_t size;
  uint32_t executable;
  rockpack_string path;
  const rockpack_content* content; /* NULL for a symlink or a folder. */
  rockpack_string link_target;
  uint32_t is_folder;     /* Tar only. No archive needs them, but some installers do. */
  rockpack_string sha256; /* 32 raw bytes, from the services that say so. */
} rockpack_member;
ROCKPACK_LIST(rockpack_members, const rockpack_member*);

enum rockpack_archive_kind { ROCKPACK_ZIP, ROCKPACK_ZIP_STORED, ROCKPACK_TAR_ZSTD, ROCKPACK_TAR_GZIP };
enum rockpack_digest_kind { ROCKPACK_SHA256, ROCKPACK_MD5 };

typedef struct rockpack_symbol {
  uint32_t size;
  uint32_t weak;
  rockpack_string name;
  rockpack_string version;
  rockpack_string library; /* The one that defines its version, if it has a version. */
} rockpack_symbol;
ROCKPACK_LIST(rockpack_symbols, const rockpack_symbol*);

typedef struct rockpack_page {
  uint32_t size;
  rockpack_string key; /* Relative to the channel. It may end in a slash. */
  rockpack_string content_type;
  /* From the page as it is, or NULL, to the page as it should be. Runs before `update_page` returns, on its
   * thread, and again if another publisher got there first. It may use the call's services. */
  const rockpack_content* (*merge)(void* user, const rockpack_content* old_page);
  void* user;
} rockpack_page;

/* The host's services. The table lasts as long as the process. */
typedef struct rockpack_host {
  uint32_t size;
  rockpack_string version; /* Of rockpack. */

  /* Ends the call with this error, unless it has already failed. The plugin should return soon. */
  void (*fail)(rockpack_call*, const rockpack_diagnostic*);
  uint32_t (*failed)(rockpack_call*);
  /* In `plan`: a user's mistake, shown with the others of the phase. In `install`: a way in which the archive
   * disagrees with its own list of files. Elsewhere an error fails the call. */
  void (*report)(rockpack_call*, const rockpack_diagnostic*);

  /* `plan`, `install` and `restamp` each describe the package once. */
  void (*set_package)(rockpack_call*, const rockpack_package*);
  /* In `plan`: places a file. In `install`: lists one that is on disk, by its paths and `link_target` alone.
   */
  void (*add_file)(rockpack_call*, const rockpack_file*);
  /* `write` and `restamp` each hand over the finished archive once. `index_record` is UTF-8 text: all that
   * `index` needs to list the archive without opening it. */
  void (*set_artifact)(rockpack_call*, const rockpack_content*, rockpack_string index_record);

  /* Content never changes. Slices and joins copy no bytes. */
  const rockpack_content* (*content_of_bytes)(rockpack_call*, rockpack_string bytes);
  const rockpack_content* (*content_slice)(rockpack_call*, const rockpack_content*, uint64_t offset,
                                           uint64_t size);
  const rockpack_content* (*content_join)(rockpack_call*, const rockpack_content* first,
                                          const rockpack_content* second);
  /* These two work from any thread. NULL has size 0. Reading fills all of `out` and returns 1, or fails. */
  uint64_t (*content_size)(const rockpack_content*);
  uint32_t (*content_read)(rockpack_call*, const rockpack_content*, uint64_t offset, char* out,
                           uint64_t size);
  /* Reads all of it, and returns the raw digest of a rockpack_digest_kind. */
  rockpack_string (*content_digest)(rockpack_call*, const rockpack_content*, uint32_t kind);
  /* The symbols that an ELF file imports. */
  const rockpack_symbols* (*read_imports)(rockpack_call*, const rockpack_content*, rockpack_string name);

  /* In `write` and `restamp`: packing, with the user's threads, compression level, cache and progress bar,
   * and the same bytes for the same members. A finished archive is content, so archives nest. */
  rockpack_archive* (*archive_begin)(rockpack_call*, uint32_t kind);
  /* Returns the members with their `sha256`. A tar takes one list; a zip takes any number, long ones fastest.
   */
  const rockpack_members* (*archive_add)(rockpack_call*, rockpack_archive*, rockpack_members);
  const rockpack_content* (*archive_finish)(rockpack_call*, rockpack_archive*);

  /* The files of the zip at `path`. Their content is inflated as it is read. */
  const rockpack_members* (*read_zip)(rockpack_call*, rockpack_string path);
  /* These write under `folder` and never outside it, replacing files that are there. They return the files
   * and symlinks as they lie on disk, with `sha256`. An empty `folder` is a temporary one for this call. */
  const rockpack_members* (*unpack)(rockpack_call*, rockpack_members, rockpack_string folder);
  const rockpack_members* (*unpack_tar)(rockpack_call*, const rockpack_content* tar, rockpack_string folder);

  /* In `index`: stores one page before it returns 1. */
  uint32_t (*update_page)(rockpack_call*, const rockpack_page*);

  /* Packs the members as a .tar.zst straight into a zip, as its stored member `path`, so that they are
   * written once. Returns them as `archive_add` does. */
  const rockpack_members* (*archive_add_tar)(rockpack_call*, rockpack_archive* zip, rockpack_string path,
                                             rockpack_members);
} rockpack_host;

/* The plugin's side. */

enum rockpack_option_type {
  ROCKPACK_OPTION_TEXT,
  ROCKPACK_OPTION_BOOLEAN,
  ROCKPACK_OPTION_INTEGER,
  ROCKPACK_OPTION_LIST
};

typedef struct rockpack_option_spec {
  uint32_t size;
  uint32_t type; /* rockpack_option_type */
  rockpack_string name;
  rockpack_string help;
  rockpack_strings choices; /* Empty if any value is allowed. */
} rockpack_option_spec;
ROCKPACK_LIST(rockpack_option_specs, const rockpack_option_spec*);

/* The kind of package that a format's requirements name. It decides how the host reads them, and where it
 * looks for the installed dependencies. */
enum rockpack_dependency_kind {
  ROCKPACK_DEPENDENCIES_UNSTATED, /* Each is looked for among Python distributions, then conda packages. */
  ROCKPACK_DEPENDENCIES_PYTHON,   /* Python distributions, as in Requires-Dist. */
  ROCKPACK_DEPENDENCIES_CONDA     /* Conda packages, as in `depends`. */
};

typedef struct rockpack_format {
  uint32_t size;
  uint32_t indexes_dist; /* A dist is a channel as it stands, so `build` indexes it too. */
  rockpack_string name;  /* Lower-case letters, digits, `-` and `_`. */
  rockpack_string summary;
  rockpack_strings suffixes; /* Of its archives: ".whl". */
  rockpack_option_specs options;
  uint32_t dependencies; /* rockpack_dependency_kind */
  /* Saves memory with very many files. `write` then gets a payload with no entries or origins, and a list
   * from `archive_add` lasts only until the next. */
  uint64_t writes_in_parts;
  uint64_t removes; /* `index` takes ROCKPACK_CHANGE_REMOVE. Without that its packages cannot be pruned. */
} rockpack_format;

typedef struct rockpack_plan_request {
  uint32_t size;
  const rockpack_payload* payload;
  rockpack_plans siblings; /* The plans, in this format, of the packages of the build that it needs. */
} rockpack_plan_request;

typedef struct rockpack_write_request {
  uint32_t size;
  const rockpack_payload* payload;
  const rockpack_plan* plan;
  int64_t timestamp; /* Seconds since 1970. Never read the clock. */
} rockpack_write_request;

typedef struct rockpack_install_request {
  uint32_t size;
  rockpack_string archive; /* A path. */
  const rockpack_content* content;
  rockpack_string prefix;         /* Exists, and may already hold other packages. */
  rockpack_string python_version; /* "3.11" or "3.13t". Chooses site-packages if the archive does not. */
} rockpack_install_request;

/* A removal has only `channel_file`. The host then deletes that file, and all whose names it begins with a
 * dot after it, such as FILE.metadata. */
enum rockpack_change_kind { ROCKPACK_CHANGE_ADD, ROCKPACK_CHANGE_YANK, ROCKPACK_CHANGE_REMOVE };

typedef struct rockpack_change {
  uint32_t size;
  uint32_t kind; /* rockpack_change_kind */
  rockpack_string channel_file;
  rockpack_string sha256; /* Hex. */
  uint64_t file_size;
  rockpack_string index_record;
  rockpack_string reason; /* For a yank. */
  int64_t time;           /* Of its upload, in seconds since 1970. 0 if that is unknown, as in a dist. */
} rockpack_change;
ROCKPACK_LIST(rockpack_changes, const rockpack_change*);

typedef struct rockpack_index_request {
  uint32_t size;
  rockpack_changes changes; /* With none, write the pages that an empty channel needs. */
} rockpack_index_request;

typedef struct rockpack_restamp_request {
  uint32_t size;
  rockpack_string archive; /* A path. */
  const rockpack_content* content;
  rockpack_string version;
  rockpack_string old_version;    /* As the user spelt it, for the version files. */
  rockpack_strings siblings;      /* The names of the packages whose pins change too. */
  rockpack_strings version_files; /* Globs of paths in the archive. */
  int64_t timestamp;
} rockpack_restamp_request;

/* The descriptor, and what `describe` returns, last as long as the process. */
typedef struct rockpack_plugin {
  uint32_t size;
  uint32_t abi_version; /* ROCKPACK_ABI_VERSION */
  const rockpack_format* (*describe)(void);
  /* Chooses the layout and writes nothing: `add_file` for each file, and `set_package`. */
  void (*plan)(const rockpack_host*, rockpack_call*, const rockpack_plan_request*);
  /* Packs the plan's files: `set_artifact`. */
  void (*write)(const rockpack_host*, rockpack_call*, const rockpack_write_request*);
  /* The rest may be NULL. Unpacks an archive for the verifier: `add_file` and `set_package`. */
  void (*install)(const rockpack_host*, rockpack_call*, const rockpack_install_request*);
  /* Brings a channel's pages up to date: `update_page`, first for the pages that others refer to. */
  void (*index)(const rockpack_host*, rockpack_call*, const rockpack_index_request*);
  /* Packs an archive again under another version, native files untouched: `set_package`, `set_artifact`. */
  void (*restamp)(const rockpack_host*, rockpack_call*, const rockpack_restamp_request*);
} rockpack_plugin;

/* The one function that a plugin exports. A format that is built into rockpack gets a name of its own. */
#ifndef ROCKPACK_PLUGIN_ENTRY
#define ROCKPACK_PLUGIN_ENTRY rockpack_plugin_entry
#endif
__attribute__((visibility("default"))) const rockpack_plugin* ROCKPACK_PLUGIN_ENTRY(void);

#ifdef __cplusplus
}
#endif

#endif
