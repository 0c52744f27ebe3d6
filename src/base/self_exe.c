#include "base/self_exe.h"

#include <errno.h>
#include <limits.h>
#include <nss.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>
#include <sys/prctl.h>

#define OWN_FILE "/proc/self/exe"

/* AT_BASE is the loader's address, or 0 if the loader itself was executed. */
static bool is_bundle(void)
{
    return getauxval(AT_BASE) == 0;
}

void self_init(void)
{
    if (!is_bundle())
        return;
    prctl(PR_SET_NAME, "drover");

    /* These two sources are built into libc. nsswitch.conf may name modules that need another
     * libc. */
    __nss_configure_lookup("hosts", "files dns");

    const char *preload = getenv(SELF_PRELOAD_VARIABLE);
    if (preload)
        setenv("LD_PRELOAD", preload, 1);
    unsetenv(SELF_PRELOAD_VARIABLE);
}

const char *self_executable(void)
{
    return is_bundle() ? program_invocation_name : OWN_FILE;
}

const char *self_command(void)
{
    static _Thread_local char launcher[PATH_MAX];
    if (!is_bundle())
        return OWN_FILE;
    snprintf(launcher, sizeof(launcher), "%.*s" SELF_LAUNCHER,
             (int)(program_invocation_short_name - program_invocation_name),
             program_invocation_name);
    return launcher;
}
