#include "client/submit/project_facts.h"

#include <string.h>

#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "platform/project_identity.h"

#define MAX_FACTS 32 /* of each kind */
#define FILE_DIGITS 8

/* Keeps the first facts, each only once. */
static void add_fact(json_t *identity, const char *key, const char *fact)
{
    AUTO(strlist_free) struct strlist known = { 0 };
    json_get_texts(identity, key, &known);
    if (!*fact || known.len == MAX_FACTS || strlist_has(&known, fact))
        return;
    strlist_add(&known, fact);
    json_object_set_new(identity, key, json_texts(&known));
}

/* Appends the records that git prints, or none if it fails. */
static void ask_git(const char *top, const char *const *words, char separator, struct strlist *out)
{
    AUTO(buf_free) struct buf text = { 0 };
    struct error unknown;
    if (git_run(top, words, &text, &unknown) < 0)
        return;
    for (char *at = text.data; at && at < text.data + text.len; at += strlen(at) + 1) {
        *strchrnul(at, separator) = '\0';
        strlist_add(out, at);
    }
}

static void add_remotes(json_t *identity, const char *top)
{
    const char *const words[] = { "config", "--local", "--get-regexp", "^remote\\..*\\.url$",
                                  NULL };
    AUTO(strlist_free) struct strlist lines = { 0 };
    ask_git(top, words, '\n', &lines);
    for (size_t i = 0; i < lines.len; i++) {
        const char *space = strchr(lines.items[i], ' ');
        AUTO_FREE char *remote = project_identity_remote(space ? space + 1 : "");
        add_fact(identity, PROJECT_REMOTES, remote);
        add_fact(identity, PROJECT_NAMES, basename(remote));
    }
}

/* In a shallow clone, the oldest commits only seem to be the first. */
static void add_first_commits(json_t *identity, const char *top)
{
    AUTO(strlist_free) struct strlist is_shallow = { 0 };
    AUTO(strlist_free) struct strlist commits = { 0 };
    ask_git(top, (const char *[]){ "rev-parse", "--is-shallow-repository", NULL }, '\n',
            &is_shallow);
    if (strlist_has(&is_shallow, "false"))
        ask_git(top, (const char *[]){ "rev-list", "--max-parents=0", "HEAD", "--", NULL }, '\n',
                &commits);
    for (size_t i = 0; i < commits.len; i++)
        add_fact(identity, PROJECT_FIRST_COMMITS, commits.items[i]);
}

/* Git prints a status, the old path and the new path for each rename. */
static void add_paths(json_t *identity, const char *top, const char *path)
{
    const char *const words[] = { "log", "--follow",  "--diff-filter=R",     "--name-status",
                                  "-z",  "--format=", "--no-show-signature", "--",
                                  path,  NULL };
    AUTO(strlist_free) struct strlist fields = { 0 };
    add_fact(identity, PROJECT_PATHS, path);
    ask_git(top, words, '\0', &fields);
    for (size_t i = 1; i < fields.len; i += 3)
        add_fact(identity, PROJECT_PATHS, fields.items[i]);
}

static void add_digest(struct strlist *digests, const char *text, size_t len)
{
    struct digest digest = sha256_of(text, len);
    strlist_addf(digests, "%.*s", FILE_DIGITS, digest_hex(&digest));
}

/* The sample is the lowest digests, so that two copies of a project choose the same files. */
static void add_files(json_t *identity, const struct run_request *run_request)
{
    AUTO(strlist_free) struct strlist digests = { 0 };
    add_digest(&digests, run_request->submission.text.data, run_request->submission.text.len);
    const char *path;
    json_t *contents;
    json_object_foreach (json_object_get(run_request->provenance, "files"), path, contents) {
        AUTO_FREE char *file = xasprintf("%s %s", json_string_value(contents), path);
        add_digest(&digests, file, strlen(file));
    }
    strlist_sort(&digests);
    for (size_t i = 0; i < MIN(digests.len, MAX_FACTS); i++)
        add_fact(identity, PROJECT_FILES, digests.items[i]);
}

static char *find_repository(const char *folder)
{
    AUTO(ignored_files_close) struct ignored_files ignored = { 0 };
    ignored_files_open(&ignored, folder);
    return ignored_files_is_outside_repository(&ignored) ? NULL : git_find_top(folder);
}

json_t *project_facts_gather(const struct run_request *run_request)
{
    const struct submission *submission = &run_request->submission;
    json_t *identity = json_object();
    AUTO_FREE char *top = find_repository(submission->folder);
    if (top) {
        add_remotes(identity, top);
        add_first_commits(identity, top);
    }
    if (top && path_within(submission->path, top))
        add_paths(identity, top, path_within(submission->path, top));

    /* Whoever clones a repository chooses the name of its folder. */
    if (top && !json_object_get(identity, PROJECT_REMOTES))
        add_fact(identity, PROJECT_NAMES, basename(top));
    if (!text_equal(top, submission->folder))
        add_fact(identity, PROJECT_NAMES, basename(submission->folder));
    add_files(identity, run_request);
    return identity;
}
