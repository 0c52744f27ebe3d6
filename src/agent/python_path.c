#include "agent/python_path.h"

#include <string.h>
#include <unistd.h>

#include "agent/runner/startup_timer.h"
#include "base/fs.h"

/* modules/_drover_runs.py keeps its files in a folder named after the log, with this suffix. */
#define RUNS_SUFFIX ".runs"

bool python_wants_wandb(const struct strlist *env)
{
    return strlist_getenv(env, MODULES_LOG_VARIABLE) != NULL;
}

bool python_wants_preload(const struct strlist *env)
{
    return strlist_getenv(env, PRELOAD_VARIABLE) != NULL;
}

static bool wants_startup(const struct assignment *assignment)
{
    return assignment->isolate || assignment->metric_reading != METRIC_READ_TEXT ||
           python_wants_wandb(&assignment->env) || python_wants_preload(&assignment->env) ||
           strlist_getenv(&assignment->env, "PET_NNODES") ||
           strlist_getenv(&assignment->env, THREAD_SHARE_VARIABLE) ||
           startup_timer_applies_to(assignment);
}

static int write_once(struct python_folders *folders, enum module_set set, const char *work_dir,
                      struct error *err)
{
    if (folders->of[set])
        return 0;
    AUTO_FREE char *folder = xasprintf("%s/modules-%d-%d", work_dir, (int)getpid(), (int)set);
    AUTO(strlist_free) struct strlist files = { 0 };
    modules_add(set, &files);
    AUTO_FREE char *deepest =
        xasprintf("%s/%s", folder, set == MODULES_PRELOAD ? PRELOAD_PACKAGE : "");
    if (fs_make_dirs(deepest, 0700, err) < 0)
        return -1;
    for (size_t i = 0; i < files.len; i += 2) {
        AUTO_FREE char *path = xasprintf("%s/%s", folder, files.items[i]);
        if (fs_replace(path, files.items[i + 1], strlen(files.items[i + 1]), err) < 0)
            return -1;
    }
    folders->of[set] = STEAL(folder);
    return 0;
}

int python_write_modules(struct python_folders *folders, const char *work_dir,
                         const struct assignment *assignment, struct error *err)
{
    if (wants_startup(assignment) && write_once(folders, MODULES_STARTUP, work_dir, err) < 0)
        return -1;
    if (python_wants_wandb(&assignment->env) &&
        write_once(folders, MODULES_WANDB, work_dir, err) < 0)
        return -1;
    if (python_wants_preload(&assignment->env) &&
        write_once(folders, MODULES_PRELOAD, work_dir, err) < 0)
        return -1;
    return write_once(folders, MODULES_DROVER, work_dir, err);
}

/* `wandb` and `sitecustomize` must shadow the real modules. `drover` goes last, so that an
 * installed package of that name wins. */
char *python_path_entry(const struct python_folders *folders, const struct assignment *assignment)
{
    const struct strlist *env = &assignment->env;
    const char *given = strlist_getenv(env, "PYTHONPATH");
    const char *own = given ? given : getenv("PYTHONPATH");
    AUTO(buf_free) struct buf entry = { 0 };
    buf_addf(&entry, "PYTHONPATH=");
    if (wants_startup(assignment))
        buf_addf(&entry, "%s:", folders->of[MODULES_STARTUP]);
    if (python_wants_wandb(env))
        buf_addf(&entry, "%s:", folders->of[MODULES_WANDB]);
    if (own && *own)
        buf_addf(&entry, "%s:", own);
    buf_addf(&entry, "%s", folders->of[MODULES_DROVER]);
    return buf_steal(&entry);
}

char *python_log_path(const char *work_dir, const struct assignment *assignment)
{
    if (!python_wants_wandb(&assignment->env))
        return NULL;
    return xasprintf("%s/log-runner-%d.jsonl", work_dir, (int)getpid());
}

int python_wandb_exit_code(const char *log)
{
    if (!log)
        return 0;
    AUTO_FREE char *path = xasprintf("%s" RUNS_SUFFIX "/exit-code", log);
    AUTO(buf_free) struct buf text = { 0 };
    struct error none;
    return fs_read(path, 16, &text, &none) < 0 ? 0 : (int)strtol(buf_str(&text), NULL, 10);
}

void python_discard_log(const char *log)
{
    if (!log)
        return;
    AUTO_FREE char *runs = xasprintf("%s" RUNS_SUFFIX, log);
    unlink(log);
    fs_discard(runs);
}

void python_folders_free(struct python_folders *folders)
{
    for (size_t i = 0; i < ARRAY_LEN(folders->of); i++)
        free(folders->of[i]);
}
