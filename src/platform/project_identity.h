/* Tells a new version of a rendered run from another run of the same name. An identity is a JSON
 * object that says where the run's file comes from, and nothing about who rendered it.
 *
 * No one fact is the same in every checkout: a fork has another remote, a shallow clone lacks the
 * first commit, and an archive has no repository. So an identity holds all that is known, and two
 * are compared by the best facts that both have. Clusters store it, so its keys must not change. */
#pragma once

#include "base/json.h"

/* Each member is an array of strings, which may be empty or missing. */
#define PROJECT_REMOTES "remotes" /* as project_identity_remote() gives them */
#define PROJECT_FIRST_COMMITS "first_commits"
#define PROJECT_PATHS "paths" /* of the file in its repository, the present one first */
#define PROJECT_NAMES "names" /* of the repository and of the run's folder */
#define PROJECT_FILES "files" /* digests of a sample of the files */

/* Returns the last two parts of a git URL, as in "team/repo", which the caller frees. They are the
 * same over SSH and HTTPS, and hold no credential. */
NEVER_NULL char *project_identity_remote(const char *url);

/* True if both describe one file of one project. A NULL identity matches any other. */
bool project_identity_matches(const json_t *a, const json_t *b);

/* Adds the facts of an earlier checkout of the same project, which may be NULL. A checkout that
 * knows little, such as a shallow clone, then does not make a run forget the others. */
void project_identity_add_earlier(json_t *identity, const json_t *earlier);

/* Appends a phrase such as "configs/sweep.yaml in team/repo". */
void project_identity_describe(const json_t *identity, struct buf *out);
