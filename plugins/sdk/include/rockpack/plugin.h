/* The boundary between rockpack and a package format. This header is the reference for plugin authors, and
 * plugin.hpp wraps it for C++20.
 *
 * A plugin is a shared library that exports one function, `rockpack_plugin_entry`. The plugin chooses where
 * each file goes and what the metadata says. rockpack edits the ELF files and packs the archives, and then
 * verifies, signs and publishes the result. The built-in formats use this same boundary. A plugin runs inside
 * rockpack's process, with rockpack's rights. Start reading at `rockpack_plugin`, at the end of this file,
 * which lists the functions that a plugin supplies. `rockpack_host` lists the services that they can call.
 *
 * Words
 *   archive    A package's file, in any format.
 *   payload    A package's name, version and files, before a format has laid them out.
 *   sibling    Another package of the same build that this package needs.
 *   prefix     The root folder that a package is installed into, such as a virtual or conda environment.
 *   dist       The folder that `rockpack build` writes.
 *   channel    The folder or bucket that `rockpack publish` writes, and that users install from.
 *
 * Rules
 *   Growth     Every struct except the string and the lists begins with `size`. Whoever fills in the struct
 *              sets that to its `sizeof`. Structs grow only at the end, and a field beyond `size` counts as
 *              zero, so a plugin keeps working in later releases. Check `size` before you read a field that
 *              an older rockpack may lack. Lists of structs hold pointers, so that their items can grow.
 *   Lifetime   What rockpack gives (requests, lists, handles) lasts until the plugin's function returns,
 *              except as `writes_in_parts` says, and the plugin never frees it. What the plugin gives is
 *              copied before the service returns.
 *   Threads    rockpack may run a plugin's functions on several threads at once, each with its own `call`.
 *              Use a call's services from the thread that the call came on, except where a service says
 *              otherwise.
 *   Failure    No exception or longjmp may cross the boundary. A service that fails returns NULL or 0, and
 *              fails the call with its own message. Later services of that call do nothing and return NULL or
 *              0 too, so a plugin only has to check the results that it reads.
 *   Bytes      The same plan must give the same archive, byte for byte. `rockpack plugin test` checks this,
 *              along with much else that this header asks of a format. */
#ifndef ROCKPACK_PLUGIN_H
#define ROCKPACK_PLUGIN_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* rockpack refuses a plugin that was built for a later ABI version than its own. */
#define ROCKPACK_ABI_VERSION 1

/* `size` bytes at `data`. rockpack's own strings also have a NUL after their last byte. A plugin's need none,
 * and a zeroed struct is the empty string. */
typedef struct rockpack_string {
  const char* data;
  uint64_t size;
} rockpack_string;

/* Initializes a rockpack_string from a string literal. */
#define ROCKPACK_LITERAL(text) {text, sizeof(text) - 1}

/* Declares a list type, which is an array of `count` items. A zeroed struct is the empty list. */
#define ROCKPACK_LIST(name, item) \
  typedef struct name {           \
    item const* items;            \
    uint64_t count;               \
  } name

ROCKPACK_LIST(rockpack_strings, rockpack_string);

typedef struct rockpack_call rockpack_call;       /* One run of one of the plugin's functions. */
typedef struct rockpack_content rockpack_content; /* A handle to bytes of any size, which never change. */
typedef struct rockpack_archive rockpack_archive; /* A zip or a tar that is being written. */

/* The payload: what goes into a package, and why. */

/* In a field that holds a position in a list, this means "none". */
#define ROCKPACK_NO_INDEX UINT64_MAX

/* What an entry's path is relative to. The format decides where each area goes in its packages. */
enum rockpack_area {
  ROCKPACK_AREA_SITE_PACKAGES, /* An input wheel's root, purelib and platlib. */
  ROCKPACK_AREA_SCRIPTS,       /* An input wheel's .data/scripts. */
  ROCKPACK_AREA_HEADERS,       /* An input wheel's .data/headers. */
  ROCKPACK_AREA_DATA,          /* An input wheel's .data/data. */
  ROCKPACK_AREA_DIST_INFO,     /* An input wheel's .dist-info, without RECORD. */
  ROCKPACK_AREA_PREFIX,        /* An install prefix, from the config's `files:` and `components:`. */
  /* The libraries that rockpack bundled and their data, in the shape lib/..., share/... Libraries find their
   * data by relative paths, so keep this area together, in a folder that no other package uses. */
  ROCKPACK_AREA_BUNDLED
};

/* Each kind says which fields of a rockpack_provider are set. */
enum rockpack_provider_kind {
  ROCKPACK_PROVIDER_PAYLOAD,             /* The file is `entry` of this package. */
  ROCKPACK_PROVIDER_SIBLING,             /* It is `entry` of the sibling `package`. */
  ROCKPACK_PROVIDER_PYTHON_DISTRIBUTION, /* It is `path` in site-packages, and `package` owns it. */
  ROCKPACK_PROVIDER_CONDA_PACKAGE,       /* It is `path` in the prefix, and `package` owns it. */
  ROCKPACK_PROVIDER_PLATFORM,            /* The manylinux policy lets a package expect it of the system. */
  ROCKPACK_PROVIDER_EXTERNAL             /* It is left to the user, as with --exclude or a driver. */
};

/* Who supplies a file at run time. */
typedef struct rockpack_provider {
  uint32_t size;
  uint32_t kind;           /* rockpack_provider_kind */
  uint64_t entry;          /* A position among the entries of the payload that has the file. */
  rockpack_string package; /* The name of the package that has the file. */
  rockpack_string path;    /* Where an installed dependency has it. */
} rockpack_provider;

/* A library that an ELF file uses. Despite the type's name, this has nothing to do with symlinks. */
typedef struct rockpack_link {
  uint32_t size;
  uint32_t opened_by_name; /* Nonzero if the file loads it with dlopen, and not through DT_NEEDED. */
  rockpack_string name;    /* The name by which the file asks for it. */
  const rockpack_provider* provider; /* Never NULL. */
} rockpack_link;
ROCKPACK_LIST(rockpack_links, const rockpack_link*);

/* The symbol versions that an ELF file needs from one library. */
typedef struct rockpack_version_need {
  uint32_t size;
  rockpack_string library;   /* "libc.so.6" */
  rockpack_strings versions; /* "GLIBC_2.34" */
} rockpack_version_need;
ROCKPACK_LIST(rockpack_version_needs, const rockpack_version_need*);

enum rockpack_elf_kind {
  ROCKPACK_ELF_SHARED_LIBRARY,    /* This includes Python's extension modules. */
  ROCKPACK_ELF_EXECUTABLE,        /* A dynamically linked program. */
  ROCKPACK_ELF_STATIC_EXECUTABLE, /* A statically linked program. */
  ROCKPACK_ELF_DEVICE_CODE,       /* A code object for a GPU. */
  ROCKPACK_ELF_OTHER              /* Anything else, such as an object file. */
};

/* What an ELF file's headers say, before rockpack has edited its names and its RPATH. */
typedef struct rockpack_elf {
  uint32_t size;
  uint32_t kind;                /* rockpack_elf_kind */
  rockpack_string architecture; /* "x86_64" */
  rockpack_string soname;       /* Empty if it has none. */
  rockpack_strings needed;      /* Its DT_NEEDED entries. */
  rockpack_version_needs version_needs;
  uint64_t x86_isa_needed; /* The bits of GNU_PROPERTY_X86_ISA_1_NEEDED, which give its x86-64 level. */
  /* For a bundled library: a name such as libnuma-1a2b3c4d.so.1, which no different library has in any
   * package. A process uses the first library that it loads under a name for every request of that name, so
   * use this as the file's name and as its `new_soname`. It is empty for a library that must not be
   * renamed. */
  rockpack_string unique_name;
} rockpack_elf;

/* The text of a licence. */
typedef struct rockpack_license_file {
  uint32_t size;
  rockpack_string name; /* A file name such as "LICENSE.txt", or a relative path. */
  const rockpack_content* content;
} rockpack_license_file;
ROCKPACK_LIST(rockpack_license_files, const rockpack_license_file*);

/* The project that files were taken from: a Debian, RPM or conda package, or a library of a ROCm tree. A
 * format needs these to ship the licences of what is bundled, and to write an SBOM. */
typedef struct rockpack_origin {
  uint32_t size;
  rockpack_string name;
  rockpack_string version; /* Empty if it is not known. */
  rockpack_string purl;    /* Its package URL. Empty if no package manager knows the files. */
  rockpack_string license; /* As its package manager states it, so it may be empty or not be SPDX. */
  rockpack_license_files license_files;
} rockpack_origin;
ROCKPACK_LIST(rockpack_origins, const rockpack_origin*);

/* One file or symlink of the payload. Folders have no entries. Other structs refer to an entry by its
 * position in the payload's `entries`. */
typedef struct rockpack_entry {
  uint32_t size;
  uint32_t area; /* rockpack_area: what `path` is relative to. */
  rockpack_string path;
  const rockpack_content* content; /* The file's bytes before any ELF edit. Empty for a symlink. */
  uint32_t executable;             /* Nonzero if the file has the executable bit. */
  /* Nonzero if programs ask for the file by this name at run time. A format that renames or drops the file
   * must leave a symlink or a stub under this name. */
  uint32_t keeps_name;
  /* Nonzero for ROCm's libraries, and for the small ones that rockpack adds. Never rename these. ROCm's keep
   * their SONAMEs so that two packages in one process share one HIP runtime. */
  uint32_t is_rocm;
  rockpack_string link_target; /* A symlink's target, which is always relative. Empty for a file. */
  /* The file that a symlink finally leads to, in this package or a sibling. NULL if the entry is not a
   * symlink, or if it leads to a folder. */
  const rockpack_provider* resolves_to;
  const rockpack_elf* elf; /* NULL unless it is an ELF file. */
  rockpack_links links;    /* The libraries that an ELF file uses, and who supplies each. */
  uint64_t origin;         /* A position in the payload's `origins`, or ROCKPACK_NO_INDEX. */
} rockpack_entry;
ROCKPACK_LIST(rockpack_entries, const rockpack_entry*);

/* Another package that this one needs at run time, usually because it links to one of its libraries. Require
 * exactly `version`, since C++ libraries rarely keep their ABI, unless `limits` gives a range. For a sibling,
 * the exact requirement is the `pin` of its plan. What an input wheel's METADATA requires is not listed
 * here. */
typedef struct rockpack_dependency {
  uint32_t size;
  uint32_t kind; /* rockpack_provider_kind: a sibling, a Python distribution or a conda package. */
  rockpack_string name;
  rockpack_string version; /* The version that the package was linked to. */
  rockpack_string build;   /* A conda package's build string. */
  /* The versions that will do, as PEP 440 writes them: ">=2.14,<2.15". Empty if only `version` will. */
  rockpack_string limits;
} rockpack_dependency;
ROCKPACK_LIST(rockpack_dependencies, const rockpack_dependency*);

/* An option that the user set, already checked against its rockpack_option_spec. Options that were not set
 * are absent, so the plugin supplies its own defaults. */
typedef struct rockpack_option {
  uint32_t size;
  rockpack_string name;
  rockpack_strings values; /* One value, unless the option is a list. A boolean is "true" or "false". */
} rockpack_option;
ROCKPACK_LIST(rockpack_options, const rockpack_option*);

/* --split-gpus turns a package into a host package, which has no device code, and device packages. This names
 * the device package that has the code and data for one GPU. */
typedef struct rockpack_device_package {
  uint32_t size;
  rockpack_string gpu;  /* "gfx942" */
  rockpack_string name; /* "mypkg-device-gfx942" */
} rockpack_device_package;
ROCKPACK_LIST(rockpack_device_packages, const rockpack_device_package*);

/* A package that is cut from a ROCm tree by `components:` is a devel package if it has only headers, CMake
 * files and linker names, and otherwise a runtime package. Every other package is an application. */
enum rockpack_role { ROCKPACK_ROLE_APPLICATION, ROCKPACK_ROLE_RUNTIME, ROCKPACK_ROLE_DEVEL };

/* One package of the build, as every format gets it. */
typedef struct rockpack_payload {
  uint32_t size;
  uint32_t role;           /* rockpack_role */
  rockpack_string name;    /* Not normalized. */
  rockpack_string version; /* As the user spelt it. */
  /* The next four come from the config, and may be empty. An input wheel has its own in METADATA. */
  rockpack_string summary;
  rockpack_string license; /* Meant to be an SPDX expression. */
  rockpack_license_files license_files;
  rockpack_string homepage;
  rockpack_string wheel;        /* The file name of the input wheel, with its tags. Empty if there is none. */
  rockpack_string architecture; /* "x86_64". Empty if neither it nor its siblings have native code. */
  rockpack_strings gpus;        /* The GPU targets or families that it is built for. May be empty. */
  /* Nonzero for one of the builds of --each-gpu, which share a name and a version and differ in `gpus`. */
  uint32_t gpu_variant;
  /* Packages that are made from install prefixes and need each other have the same name here, so that a
   * format can lay them out as one tree. Empty for a package that is made from a wheel. */
  rockpack_string tree_name;
  /* The absolute paths of the install prefixes on the build machine. Text files, such as CMake's and
   * pkg-config's, may name these, and it is up to the format to rewrite them. */
  rockpack_strings build_prefixes;
  rockpack_entries entries; /* Its files and symlinks. */
  rockpack_origins origins; /* Where the files that are not the author's own came from. */
  rockpack_dependencies dependencies;
  rockpack_options options; /* Those that the config sets for this format. */
  /* For a host package: its device packages. It must not depend on them, but a format may offer them, as a
   * wheel does with extras. */
  rockpack_device_packages device_packages;
  /* For a device package: the name of its host package, which is also the first of the request's `siblings`.
   * Empty for any other package. Place each entry where the host package's entry of that area and path would
   * go, because libraries look for their data beside themselves. Only the .gpucode file may lie anywhere. The
   * build stops if a format puts data out of a library's reach. */
  rockpack_string host;
} rockpack_payload;

/* The plan: where everything goes. */

/* One file of a package. In `plan`, set both paths, and then:
 *   to pack an entry as it is                           `entry`
 *   to change a text file                               `entry` and `content`
 *   to add a file of your own                           `content`, with ROCKPACK_NO_INDEX as `entry`
 *   to make a symlink                                   `link_target`
 *   to rename a library                                 `entry` and `new_soname`
 *   to give a library a second name without a symlink   `stub_for`
 * `executable` and `link_target` are not taken from the entry, so copy them. rockpack refuses a path that
 * escapes from the package or that two files have. */
typedef struct rockpack_file {
  uint32_t size;
  uint32_t executable; /* Nonzero to give the file the executable bit. */
  /* A position in the payload's `entries`, or ROCKPACK_NO_INDEX for a file that the plugin makes. Beware that
   * a zeroed field means the first entry. */
  uint64_t entry;
  rockpack_string archive_path; /* Its path inside the archive. */
  rockpack_string install_path; /* Relative to the prefix. rockpack computes every RPATH from these. */
  /* In `plan`, NULL means the entry's own content. rockpack edits an ELF file only if it keeps its entry's
   * content. In `write`, this is the final content, with those edits made. */
  const rockpack_content* content;
  rockpack_string link_target; /* If this is not empty, the file is a symlink to it. */
  /* Gives a library this SONAME, and edits the files that need it to ask for the new name. The plugin has to
   * use the same name in the two paths. */
  rockpack_string new_soname;
  /* Makes the file a stub: a tiny library that only needs this other one, which must be in the payload or in
   * a sibling. rockpack supplies the content. A copy would not do, since a process would load it as a second
   * library with its own state. The plans that rockpack passes back leave this field NULL. */
  const rockpack_provider* stub_for;
} rockpack_file;
ROCKPACK_LIST(rockpack_files, const rockpack_file*);

/* What a format says about a package. `name`, `version` and `file` are required, and the rest may be empty.
 * `install` may leave out `file` too.
 *
 * `python` says which Pythons the package is for. rockpack uses it to choose the interpreter that verifies
 * the package, and the packages that `pull` downloads.
 *   ""            It needs no Python.
 *   "any"         Any Python 3.                                             py3-none
 *   "3.13"        That version, with the GIL.                               cp313-cp313
 *   "3.13t"       That version, free-threaded.                              cp313-cp313t
 *   "3.13[t]"     Either build of that version.                             cp313-cp313.cp313t
 *   "pypy3.11"    That version of another implementation, also "graalpy".   pp311-pypy311_pp73
 *   ">=3.11"      That version or later. Native code needs the GIL.         cp311-abi3
 *   ">=3.15t"     That version or later, free-threaded.                     cp315-abi3t
 *   ">=3.15[t]"   That version or later, in either build.                   cp315-abi3.abi3t */
typedef struct rockpack_package {
  uint32_t size;
  rockpack_string name;
  rockpack_string version; /* In the format's spelling. */
  /* In the format's spelling, such as "manylinux_2_28_x86_64", "linux-64" or "amd64". rockpack reads the
   * architecture from it. "any", "noarch" and "all" mean that there is no native code. */
  rockpack_string platform;
  rockpack_string glibc;         /* The oldest glibc that it claims to run on, such as "2.28". */
  rockpack_string python;        /* The Pythons that it is for, spelt as above. */
  rockpack_strings requirements; /* Spelt as the format's rockpack_dependency_kind says. */
  /* The bare names of the packages that must be installed with it, without the optional ones. rockpack finds
   * its dependencies by these, among the packages of the build and those that are installed. */
  rockpack_strings required_names;
  /* The path of site-packages in the prefix, if the package has Python files or links to a library of a
   * Python distribution. In the plan of a package for many Pythons, the version in this path is only an
   * example. */
  rockpack_string site_packages;
  rockpack_string file; /* The archive's path in the dist. End it with one of `suffixes`. */
  /* The archive's path in a channel, which must differ from version to version. Empty means the same as
   * `file`. */
  rockpack_string channel_file;
  rockpack_string pin; /* The requirement by which another package asks for exactly this build. */
  /* The plugin's own notes, which rockpack does not read. What `plan` puts here comes back in `write`, and in
   * the `siblings` of the packages that need this one. */
  rockpack_string state;
} rockpack_package;

/* What `plan` gave for one package, after rockpack has edited its ELF files and made its stubs. */
typedef struct rockpack_plan {
  uint32_t size;
  const rockpack_package* package;
  rockpack_files files; /* In the order in which they were added. */
} rockpack_plan;
ROCKPACK_LIST(rockpack_plans, const rockpack_plan*);

/* What services take and give. */

enum rockpack_severity { ROCKPACK_ERROR, ROCKPACK_WARNING };

/* A message for the user. */
typedef struct rockpack_diagnostic {
  uint32_t size;
  uint32_t severity;       /* rockpack_severity */
  rockpack_string message; /* What is wrong, and where. */
  rockpack_strings notes;  /* Further facts, each shown on a line of its own. */
  rockpack_string help;    /* How to fix it. May be empty. */
} rockpack_diagnostic;

/* A file, a symlink or a folder in a zip or a tar. Only files can be packed into a zip. */
typedef struct rockpack_member {
  uint32_t size;
  uint32_t executable;             /* Nonzero for the mode 755, and zero for 644. */
  rockpack_string path;            /* Relative. Packing fails if it escapes, or if two members have it. */
  const rockpack_content* content; /* NULL for a symlink or a folder. */
  rockpack_string link_target;     /* If this is not empty, the member is a symlink to it. */
  uint32_t is_folder;              /* A tar need not list its folders, but some installers want them. */
  rockpack_string sha256; /* A file's digest, as 32 raw bytes. Only the services that say so fill it in. */
} rockpack_member;
ROCKPACK_LIST(rockpack_members, const rockpack_member*);

/* ROCKPACK_ZIP deflates its members. ROCKPACK_ZIP_STORED does not, and is meant for members that are
 * compressed already. */
enum rockpack_archive_kind { ROCKPACK_ZIP, ROCKPACK_ZIP_STORED, ROCKPACK_TAR_ZSTD, ROCKPACK_TAR_GZIP };
enum rockpack_digest_kind { ROCKPACK_SHA256, ROCKPACK_MD5 };

/* A dynamic symbol that an ELF file imports. */
typedef struct rockpack_symbol {
  uint32_t size;
  uint32_t weak; /* Nonzero if the file loads even when nothing defines the symbol. */
  rockpack_string name;
  rockpack_string version; /* "GLIBC_2.34". Empty if it has none. */
  rockpack_string library; /* The library that defines that version. Empty if it has none. */
} rockpack_symbol;
ROCKPACK_LIST(rockpack_symbols, const rockpack_symbol*);

/* A change to one page, which is any file of a channel's index. Publishers take no lock, so the change is
 * given as a function from the old page to the new one. */
typedef struct rockpack_page {
  uint32_t size;
  /* The page's path, relative to the channel, or to a GPU's folder in it with --each-gpu. It may end in a
   * slash, since a bucket does not map `folder/` to `folder/index.html`. */
  rockpack_string key;
  rockpack_string content_type; /* The media type that it is served with, such as "text/html". */
  /* Returns the page as it should be. `old_page` is the page as it is, or NULL if there is none yet, and is
   * valid only until `merge` returns. Returning NULL fails the call.
   *
   * It runs before `update_page` returns, on the same thread, and may use the call's services. If another
   * publisher wrote the page meanwhile, it runs again on that publisher's page. So it must keep what it finds
   * there, and change nothing when it is applied a second time. */
  const rockpack_content* (*merge)(void* user, const rockpack_content* old_page);
  void* user; /* Passed to `merge` as it is. */
} rockpack_page;

/* The services that rockpack offers to a plugin. "Host" in this name means rockpack, and has nothing to do
 * with host packages. The table lasts as long as the process. */
typedef struct rockpack_host {
  uint32_t size;
  rockpack_string version; /* rockpack's own version. */

  /* Fails the call with this error, whatever its severity, unless the call has failed already. It does
   * return, and the plugin's function should then return soon. */
  void (*fail)(rockpack_call*, const rockpack_diagnostic*);
  /* Returns nonzero if the call has failed, through `fail` or in a service. */
  uint32_t (*failed)(rockpack_call*);
  /* Records an error or a warning. What that means depends on the function that is running:
   *   `plan`      An error is a user's mistake. The plugin may go on to find more, or return at once. All
   *               are shown together, and the build stops. Warnings are shown too.
   *   `install`   An error is a fault of the archive, such as a file that disagrees with the archive's own
   *               list of files. The install goes on, and verification reports the fault.
   *   elsewhere   An error fails the call.
   * Only the warnings of `plan` are shown. */
  void (*report)(rockpack_call*, const rockpack_diagnostic*);

  /* Describes the package. `plan`, `install` and `restamp` must each call it once. */
  void (*set_package)(rockpack_call*, const rockpack_package*);
  /* In `plan`, this places one file. In `install`, it lists one file that is now on disk, and only the two
   * paths, `executable` and `link_target` count. */
  void (*add_file)(rockpack_call*, const rockpack_file*);
  /* Hands over the finished archive, which may be any content. `write` and `restamp` must each call it once.
   * `index_record` is UTF-8 text of the plugin's choosing, which rockpack stores and later passes to `index`.
   * That function never sees the archive, so put all that it needs here. */
  void (*set_artifact)(rockpack_call*, const rockpack_content*, rockpack_string index_record);

  /* Content is a handle to bytes, which need not be in memory and may run to gigabytes. Slices and joins copy
   * no bytes, so they are the way to change a part of a large file. Where a service reads content, NULL
   * counts as empty. */

  /* Makes content from a copy of `bytes`. */
  const rockpack_content* (*content_of_bytes)(rockpack_call*, rockpack_string bytes);
  /* Returns the `size` bytes from `offset` on. It fails if they reach past the end. */
  const rockpack_content* (*content_slice)(rockpack_call*, const rockpack_content*, uint64_t offset,
                                           uint64_t size);
  /* Returns `first` followed by `second`. */
  const rockpack_content* (*content_join)(rockpack_call*, const rockpack_content* first,
                                          const rockpack_content* second);
  /* Returns the size in bytes. It cannot fail, and works from any thread. */
  uint64_t (*content_size)(const rockpack_content*);
  /* Copies exactly `size` bytes from `offset` on into `out`, and returns 1. It fails if they reach past the
   * end. It works from any thread. */
  uint32_t (*content_read)(rockpack_call*, const rockpack_content*, uint64_t offset, char* out,
                           uint64_t size);
  /* Returns the digest as raw bytes, not hex. `kind` is a rockpack_digest_kind. This may read all of the
   * content, so for a member's SHA-256 prefer the one that `archive_add` returns. */
  rockpack_string (*content_digest)(rockpack_call*, const rockpack_content*, uint32_t kind);
  /* Returns the dynamic symbols that an ELF file imports. `name` only names the file in error messages. */
  const rockpack_symbols* (*read_imports)(rockpack_call*, const rockpack_content*, rockpack_string name);

  /* The packing services work only in `write` and `restamp`. They use the user's threads, compression level,
   * cache and progress bar, and give the same bytes for the same members. A finished archive is content, so
   * archives nest: a .conda is a stored zip with two tars in it, and a .deb is a join of headers and tars. */

  /* Starts an archive of a rockpack_archive_kind. Several may be open at once. */
  rockpack_archive* (*archive_begin)(rockpack_call*, uint32_t kind);
  /* Packs the members in the order given, and returns them with their `sha256`, which comes from the same
   * pass over their bytes. A tar takes all of its members in one call. A zip takes any number of calls, but
   * each is spread over the threads, so a few long lists are faster than many short ones. */
  const rockpack_members* (*archive_add)(rockpack_call*, rockpack_archive*, rockpack_members);
  /* Ends the archive and returns its bytes. Nothing can be added to it afterwards. */
  const rockpack_content* (*archive_finish)(rockpack_call*, rockpack_archive*);

  /* Lists the files of the zip at `path`, in the zip's order and without `sha256`. Their content is inflated
   * as it is read. A symlink is listed as a file that holds its target's name, which is how Python's
   * installers treat it. */
  const rockpack_members* (*read_zip)(rockpack_call*, rockpack_string path);
  /* Writes the members under `folder`, replacing files that are there. It never writes outside that folder,
   * and fails on a path that escapes or that leads through a symlink. An empty `folder` means a new temporary
   * one, which lasts until the plugin's function returns. It returns the files and symlinks, but not the
   * folders, each file with its `sha256` and with its content as it lies on disk. */
  const rockpack_members* (*unpack)(rockpack_call*, rockpack_members, rockpack_string folder);
  /* Does the same for all members of a tar, which may be plain or compressed with zstd, gzip or bzip2. */
  const rockpack_members* (*unpack_tar)(rockpack_call*, const rockpack_content* tar, rockpack_string folder);

  /* Changes one page of the channel, and returns 1 once that is done. It works only in `index`. */
  uint32_t (*update_page)(rockpack_call*, const rockpack_page*);

  /* Packs the members as a .tar.zst straight into an open zip, where the tar becomes the stored member
   * `path`. Unlike finishing a tar and then adding it, this writes the bytes to disk only once. It returns
   * the members as `archive_add` does. */
  const rockpack_members* (*archive_add_tar)(rockpack_call*, rockpack_archive* zip, rockpack_string path,
                                             rockpack_members);
} rockpack_host;

/* What a plugin supplies, and the requests that its functions get. */

enum rockpack_option_type {
  ROCKPACK_OPTION_TEXT,
  ROCKPACK_OPTION_BOOLEAN,
  ROCKPACK_OPTION_INTEGER,
  ROCKPACK_OPTION_LIST /* A list of texts. */
};

/* An option that users can set in the config, under `options: {FORMAT: {NAME: VALUE}}`. It appears in
 * `rockpack check`, `schema` and `build --help`, and rockpack checks its value before the plugin sees it. */
typedef struct rockpack_option_spec {
  uint32_t size;
  uint32_t type; /* rockpack_option_type */
  rockpack_string name;
  rockpack_string help;     /* One line that says what it does. */
  rockpack_strings choices; /* The values that are allowed. Empty if any is. */
} rockpack_option_spec;
ROCKPACK_LIST(rockpack_option_specs, const rockpack_option_spec*);

/* The kind of package that a format's requirements name. It decides how rockpack reads a package's
 * `requirements`, and where it looks for the installed dependencies. */
enum rockpack_dependency_kind {
  /* The default. Requirements are in the format's own spelling. Each of `required_names` is looked for among
   * Python distributions, and then among conda packages. */
  ROCKPACK_DEPENDENCIES_UNSTATED,
  ROCKPACK_DEPENDENCIES_PYTHON, /* They are lines of Requires-Dist, and name Python distributions. */
  ROCKPACK_DEPENDENCIES_CONDA   /* They are conda specs, as in `depends`, and name conda packages. */
};

/* What `describe` says about a format. */
typedef struct rockpack_format {
  uint32_t size;
  /* Nonzero if `build` should run `index` on the dist too, so that the dist is a channel as it stands. */
  uint32_t indexes_dist;
  /* The name that --format takes, made of lower-case letters, digits, `-` and `_`. A plugin that has the name
   * of a built-in format takes its place. */
  rockpack_string name;
  rockpack_string summary; /* One line that describes the format to users. */
  /* The endings of its archives' names, such as ".whl". They tell the format of an archive that is not in a
   * dist. For ".tar.zst" and ".tar.gz", a plugin comes before the built-in `archive` format. */
  rockpack_strings suffixes;
  rockpack_option_specs options;
  uint32_t dependencies; /* rockpack_dependency_kind */
  /* Set this to save memory on packages with very many files. `write` then gets a payload with no entries or
   * origins, and a list that `archive_add` or `archive_add_tar` returns lasts only until either is called
   * again. */
  uint64_t writes_in_parts;
  /* Nonzero if `index` handles ROCKPACK_CHANGE_REMOVE. Other formats are never given a removal, so their
   * packages cannot be pruned. */
  uint64_t removes;
} rockpack_format;

typedef struct rockpack_plan_request {
  uint32_t size;
  const rockpack_payload* payload;
  /* The plans, in this format, of the package's siblings and of their siblings in turn, the nearest first. */
  rockpack_plans siblings;
} rockpack_plan_request;

typedef struct rockpack_write_request {
  uint32_t size;
  const rockpack_payload* payload;
  const rockpack_plan* plan; /* Pack the content of these files, not that of the payload's entries. */
  /* The time to put into metadata, in seconds since 1970. Never read the clock, or two builds would
   * differ. */
  int64_t timestamp;
} rockpack_write_request;

typedef struct rockpack_install_request {
  uint32_t size;
  rockpack_string archive;         /* The archive's path on disk. */
  const rockpack_content* content; /* The archive's bytes. */
  rockpack_string prefix;          /* The folder to install into. It exists, and may hold other packages. */
  /* One interpreter, such as "3.11" or "3.13t". It chooses site-packages if the archive leaves that open. */
  rockpack_string python_version;
} rockpack_install_request;

/* An addition lists an archive in the index, and must change nothing if it is listed already. A yank marks an
 * archive as withdrawn, and may come for one that is not listed yet. A removal takes every trace of an
 * archive out of the index, a yank included, so rockpack lifts a yank with a removal and then an addition.
 *
 * A removal has only `channel_file` and `time`. When an archive is pruned, rockpack itself deletes the file,
 * and each file that has its name with a further suffix, such as FILE.metadata. */
enum rockpack_change_kind { ROCKPACK_CHANGE_ADD, ROCKPACK_CHANGE_YANK, ROCKPACK_CHANGE_REMOVE };

/* What has happened to one archive of a channel. */
typedef struct rockpack_change {
  uint32_t size;
  uint32_t kind;                /* rockpack_change_kind */
  rockpack_string channel_file; /* The archive's path, relative to the same folder as a page's key. */
  rockpack_string sha256;       /* The archive's digest, in hex. */
  uint64_t file_size;           /* The archive's size in bytes. */
  rockpack_string index_record; /* What `write` or `restamp` gave to `set_artifact`. */
  rockpack_string reason;       /* For a yank: why the archive was withdrawn. */
  /* When the archive was uploaded, or for a removal the current time, in seconds since 1970. It is 0 if that
   * is unknown, as in a dist. */
  int64_t time;
} rockpack_change;
ROCKPACK_LIST(rockpack_changes, const rockpack_change*);

typedef struct rockpack_index_request {
  uint32_t size;
  /* Apply these in order. If there are none, write the pages that an empty channel needs, and keep what
   * existing pages list. */
  rockpack_changes changes;
} rockpack_index_request;

typedef struct rockpack_restamp_request {
  uint32_t size;
  rockpack_string archive;         /* The old archive's path on disk. */
  const rockpack_content* content; /* The old archive's bytes. */
  rockpack_string version;         /* The new version. */
  rockpack_string old_version; /* As the user spelt it, which is the text to replace in `version_files`. */
  /* The names of the packages that get the new version along with this one. Pins of them must change too. */
  rockpack_strings siblings;
  rockpack_strings version_files; /* Globs of the archive paths of text files that state the version. */
  int64_t timestamp;              /* As in rockpack_write_request. */
} rockpack_restamp_request;

/* A plugin's descriptor. It must last as long as the process, and so must what `describe` returns.
 * `describe`, `plan` and `write` are required, and the other functions may be NULL. */
typedef struct rockpack_plugin {
  uint32_t size;
  uint32_t abi_version; /* ROCKPACK_ABI_VERSION */
  /* Returns the format's name, options and abilities. It may be called more than once. */
  const rockpack_format* (*describe)(void);
  /* Chooses the layout of one package, and writes nothing. It calls `add_file` for each file, and
   * `set_package` once. rockpack then edits the ELF files, and runs the static checks on the result. */
  void (*plan)(const rockpack_host*, rockpack_call*, const rockpack_plan_request*);
  /* Packs the plan's files, and calls `set_artifact`. */
  void (*write)(const rockpack_host*, rockpack_call*, const rockpack_write_request*);
  /* Unpacks an archive into a prefix as the format's installer would, so that each file lands at its planned
   * `install_path`. It calls `add_file` for each file, and `set_package` once. A damaged archive must give an
   * error. Without this function, `verify` cannot install the format's packages. */
  void (*install)(const rockpack_host*, rockpack_call*, const rockpack_install_request*);
  /* Brings a channel's pages up to date through `update_page`. Clients may read at any moment, so write a
   * page before the pages that refer to it. The result must not depend on the order in which archives are
   * added, or on a change being repeated. Without this function, archives are published with no index. */
  void (*index)(const rockpack_host*, rockpack_call*, const rockpack_index_request*);
  /* Packs an archive again under another version, and calls `set_package` and `set_artifact`. Native files
   * must keep the bytes that were tested. Without this function, `promote --version` refuses the format's
   * packages. */
  void (*restamp)(const rockpack_host*, rockpack_call*, const rockpack_restamp_request*);
} rockpack_plugin;

/* The one function that a plugin exports. The formats that are built into rockpack define this macro, so that
 * each has an entry point of its own name. */
#ifndef ROCKPACK_PLUGIN_ENTRY
#define ROCKPACK_PLUGIN_ENTRY rockpack_plugin_entry
#endif
__attribute__((visibility("default"))) const rockpack_plugin* ROCKPACK_PLUGIN_ENTRY(void);

#ifdef __cplusplus
}
#endif

#endif
