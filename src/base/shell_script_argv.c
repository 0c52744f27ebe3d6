#include "base/shell_script_argv.h"

#include <signal.h>
#include <string.h>

#define SIGPIPE_STATUS (128 + SIGPIPE)

/* Its "$@" is the script and the words after it. Where sh lacks pipefail it is dash, so bash is
 * told to act like that: it reads no start-up file, expands no braces, obeys -e inside $(...), and
 * has an echo that knows \n. The options share the script's first line, to keep its numbering. */
#define CHOOSE_SHELL                                                                               \
    "command set -o pipefail 2>/dev/null && exec sh -e -o pipefail -c \"$@\"; "                    \
    "command -v bash >/dev/null || exec sh -e -c \"$@\"; "                                         \
    "_script=$1; shift; exec bash --norc -p +B -e -o pipefail -c "                                 \
    "\"shopt -s xpg_echo expand_aliases inherit_errexit 2>/dev/null || :; $_script\" "             \
    "\"${@:-sh}\""

/* A | in quotes or in a case pattern counts too, which costs only the start of a second shell. */
static bool may_have_pipeline(const char *script)
{
    for (const char *bar = script; (bar = strchr(bar, '|')); bar += strspn(bar, "|"))
        if (strspn(bar, "|") % 2 == 1)
            return true;
    return false;
}

static void add_all(struct strlist *argv, const char *const *words)
{
    for (; *words; words++)
        strlist_add(argv, *words);
}

void shell_add_words(struct strlist *argv, const char *script)
{
    if (may_have_pipeline(script))
        add_all(argv, (const char *[]){ "sh", "-c", CHOOSE_SHELL, "sh", script, NULL });
    else
        add_all(argv, (const char *[]){ "sh", "-e", "-c", script, NULL });
}

void shell_explain_status(struct buf *out, const char *script, int status)
{
    if (status == SIGPIPE_STATUS && script && may_have_pipeline(script))
        buf_adds(out, " (a pipe's reader, such as head, ended before its writer; to allow that, "
                      "write { WRITER || test $? = 141; } | READER)");
}
