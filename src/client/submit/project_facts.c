#include "client/submit/project_facts.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/random.h>

#include "base/fs.h"
#include "base/path.h"
#include "base/sha256.h"
#include "base/text.h"
#include "home/home.h"
#include "platform/project_identity.h"

#define MAX_FACTS 32 /* of each kind */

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

static bool is_whole_clone(const char *top)
{
    AUTO(strlist_free) struct strlist is_shallow = { 0 };
    ask_git(top, (const char *[]){ "rev-parse", "--is-shallow-repository", NULL }, '\n',
            &is_shallow);
    return strlist_has(&is_shallow, "false");
}

static void add_first_commits(json_t *identity, const char *top)
{
    AUTO(strlist_free) struct strlist commits = { 0 };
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

static char *find_repository(const char *folder)
{
    AUTO(ignored_files_close) struct ignored_files ignored = { 0 };
    ignored_files_open(&ignored, folder);
    return ignored_files_is_outside_repository(&ignored) ? NULL : git_find_top(folder);
}

static bool has_the_file(const json_t *identity, const char *top, const char *revisions)
{
    AUTO(strlist_free) struct strlist paths = { 0 };
    AUTO(strlist_free) struct strlist commits = { 0 };
    json_get_texts(identity, PROJECT_PATHS, &paths);
    for (size_t i = 0; i < paths.len && commits.len == 0; i++)
        ask_git(top, (const char *[]){ "rev-list", "-1", revisions, "--", paths.items[i], NULL },
                '\n', &commits);
    return commits.len > 0;
}

/* Returns whether the first remote has the file. That one decides the identity's key, so it is
 * `origin`, which most clones have. Any other counts only if it has the file, since unrelated
 * forks share their upstream. A shallow clone may have fetched its commit without any branch. */
static bool add_remotes(json_t *identity, const char *top, bool is_whole)
{
    static const char *const patterns[] = { "^remote\\.origin\\.url$", "^remote\\..*\\.url$" };
    AUTO(strlist_free) struct strlist lines = { 0 };
    for (size_t i = 0; i < ARRAY_LEN(patterns); i++)
        ask_git(top, (const char *[]){ "config", "--local", "--get-regexp", patterns[i], NULL },
                '\n', &lines);
    bool is_pushed = false;
    for (size_t i = 0; i < lines.len; i++) {
        const char *name = text_after(lines.items[i], "remote.");
        const char *url = name ? strstr(name, ".url ") : NULL;
        if (!url)
            continue;
        AUTO_FREE char *branches = xasprintf("--remotes=%.*s", (int)(url - name), name);
        AUTO_FREE char *remote = project_identity_remote(url + strlen(".url "));
        bool is_first = !json_object_get(identity, PROJECT_REMOTES);
        bool has_file = *remote && has_the_file(identity, top, is_whole ? branches : "HEAD");
        if (is_first)
            is_pushed = has_file;
        if (is_first || has_file)
            add_fact(identity, PROJECT_REMOTES, remote);
    }
    return is_pushed;
}

/* Returns as add_remotes() does. In a shallow clone, the oldest commits only seem to be the first.
 */
static bool add_git_facts(json_t *identity, const struct submission *submission)
{
    AUTO_FREE char *top = find_repository(submission->folder);
    if (!top)
        return false;
    bool is_whole = is_whole_clone(top);
    if (is_whole)
        add_first_commits(identity, top);
    if (path_within(submission->path, top))
        add_paths(identity, top, path_within(submission->path, top));
    else
        add_fact(identity, PROJECT_PATHS, "a file"); /* a pipe, or one outside the repository */
    return add_remotes(identity, top, is_whole);
}

/* Messages show the id, so it starts with the last parts of the path. */
static int add_local_id(json_t *identity, const struct submission *submission, struct error *err)
{
    uint32_t random;
    if (getrandom(&random, sizeof(random), 0) != sizeof(random))
        return error_errno(err, errno, "draw a random number");
    const char *file = path_within(submission->path, submission->folder);
    AUTO_FREE char *id = xasprintf("%s in the folder %s@%08" PRIx32, file ? file : "a file",
                                   basename(submission->folder), random);
    add_fact(identity, PROJECT_LOCAL_IDS, id);
    return 0;
}

/* Adds what is known from the file's last rendering, and keeps the result for the next. */
static int update_from_home(json_t *identity, const struct submission *submission, bool needs_id,
                            struct error *err)
{
    const char *place = *submission->path ? submission->path : submission->folder;
    struct digest digest = sha256_of(place, strlen(place));
    AUTO_FREE char *folder = NULL;
    if (home_path(HOME_RENDERED, &folder, err) < 0)
        return -1;
    AUTO_FREE char *path = xasprintf("%s/%s", folder, digest_hex(&digest));
    AUTO_JSON json_t *earlier = json_load_file(path, 0, NULL);
    json_t *ids = json_object_get(earlier, PROJECT_LOCAL_IDS);
    bool has_remote = json_object_get(identity, PROJECT_REMOTES);
    if (needs_id && !has_remote)
        project_identity_add_earlier(identity, earlier);
    else if (ids)
        json_object_set(identity, PROJECT_LOCAL_IDS, ids);
    if (needs_id && !ids && add_local_id(identity, submission, err) < 0)
        return -1;
    /* Two people may each add a file of the same path to their clones of one repository. */
    if (needs_id && has_remote)
        json_object_set(identity, PROJECT_UNPUSHED, json_object_get(identity, PROJECT_LOCAL_IDS));
    if (json_equal(identity, earlier))
        return 0;
    AUTO_FREE char *text = json_format(identity);
    if (fs_make_dirs(folder, 0700, err) < 0)
        return -1;
    return fs_replace(path, text, strlen(text), err);
}

int project_facts_gather(const struct run_request *run_request, const char *name, json_t **out,
                         struct error *err)
{
    AUTO_JSON json_t *identity = json_object();
    add_fact(identity, PROJECT_NAMES, name ? name : "");
    bool is_pushed = add_git_facts(identity, &run_request->submission);
    bool needs_id = !is_pushed && !json_object_get(identity, PROJECT_NAMES);
    if (update_from_home(identity, &run_request->submission, needs_id, err) < 0 && needs_id)
        return error_wrap(err, "a file that is not pushed to the git remote `origin` needs "
                               "--project NAME, or an id that "
                               "drover can keep in DROVER_HOME");
    *out = STEAL(identity);
    return 0;
}
