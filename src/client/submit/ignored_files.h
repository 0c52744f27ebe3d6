/* Decides which of a project's files are ignored. The last line of a .droverignore that matches a
 * path decides, and without one git does. Git is asked once for the project, and once for each
 * submodule or other repository inside it.
 *
 * The .gitignore files are read here only where git has no answer: outside a repository, in a
 * project that its repository ignores as a whole, inside an ignored folder that .droverignore
 * brings back, and if git is missing or fails. In that last case git_excludes.h reads the rest of
 * git's rules. */
#pragma once

#include "base/file_tree.h"
#include "client/submit/git_status.h"
#include "client/submit/gitignore.h"

/* A zeroed struct is closed. */
struct ignored_files {
    /* An object whose keys are the ignored entries so far, without what ignored folders hold. */
    json_t *found;
    struct strlist warnings; /* one for each repository that git could not read */
    char *doubt;             /* why git might ignore more than was found, with a remedy; or NULL */

    /* The rest is private. */
    const char *folder;
    struct gitignore drover_rules;
    struct gitignore git_rules;
    struct ignore_scope *scopes; /* the folders around the latest entry, outermost first */
    size_t depth;
    bool has_failed;
    struct error failure;
};

/* Starts anew for the project at the absolute path `folder`, which it borrows. */
void ignored_files_open(struct ignored_files *ignored, const char *folder);

/* True if the entry is ignored or inside an ignored folder. Pass entries in a tree's order. */
bool ignored_files_match(struct ignored_files *ignored, const struct tree_entry *entry);

/* Fails with ERR_INVALID if a .droverignore that was met could not be read. */
MUST_CHECK int ignored_files_check(const struct ignored_files *ignored, struct error *err);

/* Returns what git said of the whole working tree, if the project is its top. Otherwise, or if
 * `ignored` is closed, returns NULL. */
const struct git_status *ignored_files_git_status(const struct ignored_files *ignored);

/* True if the project lies in a repository that ignores all of it. */
bool ignored_files_is_outside_repository(const struct ignored_files *ignored);

void ignored_files_close(struct ignored_files *ignored);
DEFINE_AUTO_STRUCT(struct ignored_files, ignored_files_close)
