/* Finds this program's own files. Installed from a wheel or a tarball, it runs as a bundle:
 * bin/drover is only a launcher, which runs the dynamic loader in libexec/drover on the
 * executable beside that loader. /proc/self/exe is then the loader, so use these functions
 * instead. */
#pragma once

/* The bundle's folder relative to the launcher's, and the launcher relative to the bundle's. */
#define SELF_BUNDLE_DIR "../libexec/drover"
#define SELF_LAUNCHER "../../bin/drover"

/* The launcher moves LD_PRELOAD to this variable, because the user's libraries are built for the
 * machine's libc and not for the bundle's. */
#define SELF_PRELOAD_VARIABLE "_DROVER_PRELOAD"

/* Call this first in main(). In a bundle, it prevents the machine's NSS modules from being
 * loaded and restores the user's LD_PRELOAD. */
void self_init(void);

/* Returns the path of the file that holds this program's code. */
const char *self_executable(void);

/* Returns the path to execute in order to start this program again. */
const char *self_command(void);
