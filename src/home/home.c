#include "home/home.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fs.h"
#include "base/number.h"
#include "spec/spec.h"
#include "store/corruption.h"
#include "store/run_paths.h"

#define LETTERS_AND_DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
#define NAME_CHARACTERS LETTERS_AND_DIGITS "._-"
#define MAX_SUFFIX_LEN 8
#define LOCK_WAIT_MS (30 * SECOND_MS)

static const char *nonempty_env(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

int home_path(const char *name, char **out, struct error *err)
{
    AUTO_FREE char *path = NULL;
    if (nonempty_env("DROVER_HOME"))
        path = xasprintf("%s/%s", nonempty_env("DROVER_HOME"), name);
    else if (nonempty_env("XDG_STATE_HOME"))
        path = xasprintf("%s/drover/%s", nonempty_env("XDG_STATE_HOME"), name);
    else if (nonempty_env("HOME"))
        path = xasprintf("%s/.local/state/drover/%s", nonempty_env("HOME"), name);
    else
        return error_set(err, ERR_INVALID,
                         "HOME is not set; set DROVER_HOME to a folder for state");
    AUTO_FREE char *current = path[0] == '/' ? NULL : getcwd(NULL, 0);
    if (path[0] != '/' && !current)
        return error_errno(err, errno, "find the current folder");
    *out = current ? xasprintf("%s/%s", current, path) : STEAL(path);
    return 0;
}

int home_runs_dir(char **out, struct error *err)
{
    return home_path(HOME_RUNS, out, err);
}

bool home_is_name(const char *text)
{
    size_t len = strlen(text);
    return len <= SPEC_MAX_NAME && strspn(text, LETTERS_AND_DIGITS) > 0 &&
           strspn(text, NAME_CHARACTERS) == len;
}

int home_list(struct strlist *names, struct error *err)
{
    AUTO_FREE char *runs = NULL;
    AUTO(strlist_free) struct strlist entries = { 0 };
    if (home_runs_dir(&runs, err) < 0 ||
        (fs_list(runs, &entries, err) < 0 && err->kind != ERR_NOT_FOUND))
        return -1;
    for (size_t i = 0; i < entries.len; i++)
        if (home_is_name(entries.items[i]))
            strlist_add(names, entries.items[i]);
    return 0;
}

int home_run_dir(const char *name, char **dir, struct error *err)
{
    AUTO_FREE char *runs = NULL;
    if (home_runs_dir(&runs, err) < 0)
        return -1;
    *dir = run_paths_path(runs, name);
    return 0;
}

char *home_split_number(const char *name, int64_t *number)
{
    const char *dash = strrchr(name, '-');
    if (dash && dash[1] >= '0' && dash[1] <= '9' && (dash[1] != '0' || !dash[2]) &&
        strlen(dash) <= MAX_SUFFIX_LEN && number_parse_int(dash + 1, number))
        return xstrndup(name, (size_t)(dash - name));
    *number = 0;
    return xstrdup(name);
}

int home_reserve(const char *name, struct reserved_run *reserved, struct error *err)
{
    if (!home_is_name(name))
        return error_set(err, ERR_INVALID,
                         "--name: \"%s\" cannot name a run; use up to %d letters, digits, dots, "
                         "hyphens and underscores, and start with a letter or digit",
                         name, SPEC_MAX_NAME);
    AUTO_FREE char *runs = NULL;
    if (home_runs_dir(&runs, err) < 0 || fs_make_dirs(runs, 0700, err) < 0)
        return -1;
    AUTO_FREE char *path = run_paths_path(runs, name);
    if (mkdir(path, 0700) == 0) {
        *reserved = (struct reserved_run){ xstrdup(name), STEAL(path) };
        return 0;
    }
    if (errno != EEXIST)
        return error_errno(err, errno, "create the folder %s", path);
    if (corruption_check(path, err) < 0)
        return error_set(err, ERR_CONFLICT,
                         "a run named %s already exists, so choose another name; %s", name,
                         err->message);
    return error_set(err, ERR_CONFLICT,
                     "a run named %s already exists; choose another name, `drover resume %s`, or "
                     "`drover rm %s`",
                     name, name, name);
}

char *home_slug(const char *title)
{
    struct buf slug = { 0 };
    for (title += strcspn(title, LETTERS_AND_DIGITS); *title;) {
        size_t len = strspn(title, NAME_CHARACTERS);
        buf_adds(&slug, slug.len ? "-" : "");
        buf_add(&slug, title, len);
        title += len + strcspn(title + len, LETTERS_AND_DIGITS);
    }
    buf_set_len(&slug, MIN(slug.len, SPEC_MAX_NAME - MAX_SUFFIX_LEN));
    buf_adds(&slug, slug.len ? "" : "run");
    return buf_steal(&slug);
}

void reserved_run_free(struct reserved_run *reserved)
{
    free(reserved->name);
    free(reserved->dir);
}

int home_remove(const char *dir, struct error *err)
{
    AUTO_FD int lock = -1;
    int64_t deadline_ms = clock_steady_ms() + LOCK_WAIT_MS;
    while (run_paths_lock(dir, &lock, err) < 0 && err->kind != ERR_NO_SPACE) {
        if (err->kind != ERR_TRANSIENT || clock_steady_ms() > deadline_ms)
            return -1;
        clock_sleep_ms(10);
    }
    /* No run can have this name. If this is interrupted, the next removal of a run of the same name
     * finishes it. */
    AUTO_FREE char *renamed = xasprintf("%s~", dir);
    if (fs_remove(renamed, err) < 0)
        return -1;
    bool moved = rename(dir, renamed) == 0;
    fd_close(&lock);
    return fs_remove(moved ? renamed : dir, err);
}

int64_t home_highest_removed(const char *stem)
{
    AUTO_FREE char *name = run_paths_path(HOME_REMOVED, stem);
    AUTO_FREE char *path = NULL;
    AUTO(buf_free) struct buf text = { 0 };
    struct error none;
    int64_t number;
    if (home_path(name, &path, &none) < 0 || fs_read(path, MAX_SUFFIX_LEN, &text, &none) < 0 ||
        !number_parse_int(buf_str(&text), &number))
        return 0;
    return number;
}

/* A failure only lets the number be used again. */
void home_note_removed(const char *name)
{
    int64_t number;
    AUTO_FREE char *stem = home_split_number(name, &number);
    AUTO_FREE char *folder = NULL;
    struct error ignored;
    if (!home_is_name(stem) || number <= home_highest_removed(stem) ||
        home_path(HOME_REMOVED, &folder, &ignored) < 0 || fs_make_dirs(folder, 0700, &ignored) < 0)
        return;
    AUTO_FREE char *path = run_paths_path(folder, stem);
    AUTO_FREE char *text = xasprintf("%" PRId64, number);
    if (fs_replace(path, text, strlen(text), &ignored) < 0)
        return;
}
