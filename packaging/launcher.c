/* The bin/drover of a bundle, which base/self_exe.h describes. It is static, so that it starts on
 * any Linux, and unlike a shell it passes the environment and the signals on as they are. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/alloc.h"
#include "base/self_exe.h"
#include "base/strlist.h"
#include "wire/message.h"

static int give_up(const char *what)
{
    fprintf(stderr, "drover: %s: %s; keep bin/ and libexec/ together, or install drover again\n",
            what, strerror(errno));
    return EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    AUTO_FREE char *own_dir = realpath("/proc/self/exe", NULL);
    if (!own_dir)
        return give_up("/proc/self/exe");
    *strrchr(own_dir, '/') = '\0';
    AUTO_FREE char *wanted = xasprintf("%s/" SELF_BUNDLE_DIR, own_dir);
    AUTO_FREE char *bundle = realpath(wanted, NULL);
    if (!bundle)
        return give_up(wanted);

    const char *preload = getenv("LD_PRELOAD");
    if (preload)
        setenv(SELF_PRELOAD_VARIABLE, preload, 1);
    unsetenv("LD_PRELOAD");

    /* $ORIGIN is the executable's folder, whose own path might hold a colon. */
    AUTO(strlist_free) struct strlist words = { 0 };
    strlist_addf(&words, "%s/" PROGRAM_LOADER, bundle);
    strlist_add(&words, "--library-path");
    strlist_add(&words, "$ORIGIN");
    strlist_addf(&words, "%s/" PROGRAM_MAIN, bundle);
    for (int i = 1; i < argc; i++)
        strlist_add(&words, argv[i]);
    execv(words.items[0], words.items);
    return give_up(words.items[0]);
}
