/* Asks git about a working tree. One `git status` tells the commit, whether anything differs from
 * it, and what git ignores.
 *
 * That command also compares files, so a missing filter such as git-lfs, or a broken submodule,
 * makes it fail. `git ls-files` then tells what is ignored. It is the second choice because it
 * takes a folder of ignored files for an ignored folder. */
#pragma once

#include "base/error.h"
#include "base/json.h"

/* A zeroed status is empty. */
struct git_status {
    char *commit; /* NULL before the first commit, or if `git status` fails */
    bool is_dirty;

    /* An object whose keys are the ignored paths from the top of the working tree, or NULL. An
     * ignored folder is listed with no slash at its end, and without what it holds. */
    json_t *ignored;
};

enum git_question {
    GIT_ASK_CHANGES,
    GIT_ASK_CHANGES_AND_IGNORED,
};

/* True if the folder has a .git. As for git, a .git folder without a HEAD does not count. */
bool git_is_top(const char *folder);

/* Returns the nearest such folder at or above the absolute path `folder`, or NULL. It starts no
 * process. The caller frees the result. */
char *git_find_top(const char *folder);

/* Runs git at `top` with the `words`, which NULL ends, and appends what it prints. */
MUST_CHECK int git_run(const char *top, const char *const *words, struct buf *output,
                       struct error *err);

/* Reads the status of the working tree at `top` into the empty `out`. Unless `subfolder` is NULL,
 * git need look only at that path from the top. Variables that name another repository, as in a git
 * hook, have no effect. If git is missing or refuses, the error has its words. */
MUST_CHECK int git_status_read(const char *top, const char *subfolder, enum git_question question,
                               struct git_status *out, struct error *err);

/* Adds what the output of `git status --porcelain=v2 --branch -z` says. */
void git_status_parse(const struct buf *output, struct git_status *status);

void git_status_free(struct git_status *status);
DEFINE_AUTO_STRUCT(struct git_status, git_status_free)
