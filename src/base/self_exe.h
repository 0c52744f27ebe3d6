/* This program's own files. From a wheel or a tarball it runs as a bundle: bin/drover is only a
 * launcher, which has the loader in libexec/drover start the executable that lies beside it. The
 * process's /proc/self/exe is then that loader. */
#pragma once

/* Where each half of a bundle is, from the folder of the other. */
#define SELF_BUNDLE_DIR "../libexec/drover"
#define SELF_LAUNCHER "../../bin/drover"

/* What the user preloads is built for the machine's own libc, so the launcher hides it here. */
#define SELF_PRELOAD_VARIABLE "_DROVER_PRELOAD"

/* Call it first. It keeps a bundle from loading any of the machine's libraries, and gives the
 * environment back as the user had it. */
void self_settle(void);

/* The file that holds this program's code. */
const char *self_executable(void);

/* The file to run, to start this program again. */
const char *self_command(void);
