/* Exports a built-in format as a plugin file does. */
#include <rockpack/plugin.h>

const rockpack_plugin* BUILTIN_ENTRY(void);

const rockpack_plugin* rockpack_plugin_entry(void) { return BUILTIN_ENTRY(); }
