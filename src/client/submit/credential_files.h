/* Recognizes the credentials among a project's files: .env files, private keys, kubeconfigs, and
 * the logins of clouds and other tools. They are never sent to a cluster, put in an image or
 * stored. */
#pragma once

#include "base/file_tree.h"
#include "base/strlist.h"

/* Set `folder`, the project's absolute path, and perhaps `secrets`. Leave the rest zeroed. */
struct credential_files {
    const char *folder;
    const struct strlist *secrets; /* variables of this process whose values no file may hold */
    struct strlist excluded;       /* from `folder`, in the order found */
    char *included; /* the latest credentials folder that the user included, with a slash */
};

/* Returns true, and adds the path to `excluded`, if the entry is a credential that no `!NAME` line
 * of a .droverignore includes. Pass entries in a tree's order, and none from inside an excluded
 * folder. Only small files are read, and without `secrets` only those with plausible names. */
bool credential_files_exclude(struct credential_files *credentials, const struct tree_entry *entry);

/* If any file was excluded, adds a warning that names them and says how to include one. It replaces
 * any earlier such warning. `what` completes the words "credentials are left out of ". */
void credential_files_warn(const struct credential_files *credentials, const char *what,
                           struct strlist *warnings);

void credential_files_free(struct credential_files *credentials);
DEFINE_AUTO_STRUCT(struct credential_files, credential_files_free)
