/* Tells a new version of a rendered run from another run of the same name. An identity is a JSON
 * object that says where the run's file comes from, and nothing about who rendered it.
 *
 * No one fact is in every checkout: a shallow clone lacks the first commit, and an archive has no
 * repository. So an identity holds all that is known. Two match only if they have such a fact in
 * common and no other contradicts it, since projects that began as one template share a first
 * commit. Clusters store an identity, so its keys must not change. */
#pragma once

#include "base/json.h"

/* Each member is an array of strings, which may be empty or missing. */
#define PROJECT_NAMES "names"     /* as the user gave them with --project */
#define PROJECT_REMOTES "remotes" /* as project_identity_remote() gives them */
#define PROJECT_FIRST_COMMITS "first_commits"
#define PROJECT_PATHS "paths"         /* of the file in its repository, the present one first */
#define PROJECT_LOCAL_IDS "local_ids" /* each stands for one file of one user and machine */
#define PROJECT_UNPUSHED "unpushed"   /* the local ids, while the first remote lacks the file */

/* What a message that refuses another identity tells those who share a project. */
#define PROJECT_SHARING_ADVICE                                                                     \
    "Copies of one project need a git remote in common that has the file, or the same --project "  \
    "NAME"

/* Returns the last two parts of a git URL, as in "team/repo", which the caller frees. They are the
 * same over SSH and HTTPS, and hold no credential. */
NEVER_NULL char *project_identity_remote(const char *url);

/* True if both have facts of some kind, and those show different files. Either may be NULL. */
bool project_identity_contradicts(const json_t *a, const json_t *b);

/* True if both describe one file of one project. A NULL identity matches any other. */
bool project_identity_matches(const json_t *a, const json_t *b);

/* Adds the facts of an earlier checkout of the same project, which may be NULL. A checkout that
 * knows little, such as a shallow clone, then does not make a run forget the others. */
void project_identity_add_earlier(json_t *identity, const json_t *earlier);

/* Returns a few hexadecimal digits, which the caller frees, for where a whole identity cannot be
 * compared. They come from the name, or else the first remote and the path, or else the local id.
 * Identities with the same key match unless they contradict each other, but not all that match have
 * the same key. */
NEVER_NULL char *project_identity_key(const json_t *identity);

/* Appends a phrase such as "configs/sweep.yaml in team/repo". */
void project_identity_describe(const json_t *identity, struct buf *out);
