#include "client/tensorboard/event_mirror.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/fs.h"
#include "base/path.h"
#include "client/pull/folder_download.h"
#include "client/stored_status.h"
#include "client/tensorboard/event_files.h"
#include "client/tensorboard/trial_name.h"
#include "store/run_paths.h"
#include "wire/agent_paths.h"

#define FOLDERS_AT_ONCE 256

/* Something of a task that may have new events: a stored folder, or the folders that it works in.
 */
struct lead {
    struct folder_id folder; /* only its task is set for the folders that it works in */
    int64_t revision;
    bool is_running;
    char *copy; /* the task's folder in the mirror */
};

struct leads {
    struct event_mirror *mirror;
    struct lead *items;
    size_t len;
};

static void leads_free(struct leads *leads)
{
    for (size_t i = 0; i < leads->len; i++)
        free(leads->items[i].copy);
    free(leads->items);
}
DEFINE_AUTO_STRUCT(struct leads, leads_free)

static char *name_of(struct folder_id folder)
{
    return xasprintf("%d-%" PRId64 "-%" PRId64, (int)folder.kind, folder.task, folder.number);
}

static void add_lead(struct leads *leads, const struct task_row *task, struct folder_id folder)
{
    const struct event_mirror *mirror = leads->mirror;
    AUTO_FREE char *key = name_of(folder);
    if (json_object_get(mirror->fetched, key))
        return;
    AUTO_FREE char *name = trial_name_new(&mirror->spec->space, task->task, &task->inputs);
    struct lead lead = { folder, task->revision, task->state == TASK_RUNNING,
                         path_resolve(mirror->dir, name) };
    PUSH(leads->items, leads->len, lead);
}

static void add_leads(void *context, const struct task_row *task)
{
    struct leads *leads = context;
    int64_t commit = task->checkpoint ? task->checkpoint : task->commit;
    if (task->output)
        add_lead(leads, task, (struct folder_id){ FOLDER_OUTPUT, task->task, task->output });
    if (task->state == TASK_RUNNING && !leads->mirror->spec->capabilities.remote_filesystem)
        add_lead(leads, task, (struct folder_id){ .task = task->task });
    else if (commit)
        add_lead(leads, task, (struct folder_id){ FOLDER_CHECKPOINT, task->task, commit });
}

static int copy_events(struct event_mirror *mirror, struct event_source source,
                       const struct lead *lead, struct error *err)
{
    int count = event_files_copy(source, lead->copy, err);
    mirror->has_files |= count > 0;
    return MIN(count, 0);
}

/* A revision that did not change the code uses the copy of an earlier one. */
static char *find_code(const char *run_dir, int64_t revision)
{
    for (; revision > 0; revision--) {
        AUTO_FREE char *path =
            run_paths_folder(run_dir, (struct folder_id){ FOLDER_SNAPSHOT, 0, revision });
        if (access(path, F_OK) == 0)
            return STEAL(path);
    }
    return NULL;
}

static int read_in_place(struct event_mirror *mirror, const struct lead *lead, struct error *err)
{
    const char *run_dir = mirror->client->handle->dir;
    AUTO_FREE char *work_dir = run_paths_path(run_dir, RUN_PATHS_WORK);
    AUTO_FREE char *code = find_code(run_dir, lead->revision);
    AUTO(agent_paths_free)
    struct agent_paths paths = agent_paths_of(work_dir, lead->folder.task, 0);
    AUTO(strlist_free) struct strlist prefixes = { 0 };
    agent_paths_list_private_dirs(work_dir, &prefixes);
    for (size_t i = 0; i < prefixes.len; i++) {
        AUTO_FREE char *folder = xasprintf("%s%s", prefixes.items[i], paths.name);
        if (copy_events(mirror, (struct event_source){ .folder = folder, .code = code }, lead,
                        err) < 0)
            return -1;
    }
    if (copy_events(mirror, (struct event_source){ .folder = paths.output }, lead, err) < 0)
        return -1;
    return copy_events(mirror, (struct event_source){ .folder = paths.checkpoint }, lead, err);
}

static int fetch(struct event_mirror *mirror, const struct lead *leads, size_t count,
                 struct error *err)
{
    AUTO(downloads_free) struct downloads downloads = { 0 };
    for (size_t i = 0; i < count; i++) {
        struct download download = { .folder = leads[i].folder,
                                     .root = name_of(leads[i].folder),
                                     .names = EVENT_FILE_NAMES };
        PUSH(downloads.items, downloads.len, download);
    }
    int result = folder_download_scratch(mirror->client, &downloads, mirror->scratch, err);
    for (size_t i = 0; i < count && result == 0; i++) {
        AUTO_FREE char *folder = path_resolve(mirror->scratch, downloads.items[i].root);
        struct event_source source = { .folder = folder, .is_expendable = true };
        result = copy_events(mirror, source, &leads[i], err);
        if (result == 0)
            json_object_set_new(mirror->fetched, downloads.items[i].root, json_true());
    }
    fs_discard(mirror->scratch);
    return result;
}

/* A running task may replace or remove a folder at any moment. Its failure must not keep the other
 * tasks' files back, and the next update makes up for it. */
static int follow_leads(const struct leads *leads, struct error *err)
{
    for (size_t at = 0, count; at < leads->len; at += count) {
        const struct lead *first = &leads->items[at];
        count = 1;
        while (!first->is_running && count < MIN(FOLDERS_AT_ONCE, leads->len - at) &&
               !first[count].is_running)
            count++;
        int result = first->folder.number ? fetch(leads->mirror, first, count, err)
                                          : read_in_place(leads->mirror, first, err);
        if (result < 0 && (!first->is_running || err->kind == ERR_NO_SPACE ||
                           run_handle_pause(leads->mirror->client->handle, 0, err) < 0))
            return -1;
    }
    return 0;
}

int event_mirror_update(struct event_mirror *mirror, struct error *err)
{
    AUTO(run_status_free) struct run_status status = { 0 };
    AUTO(leads_free) struct leads leads = { .mirror = mirror };
    mirror->fetched = mirror->fetched ? mirror->fetched : json_object();
    mirror->is_at_rest = false;
    if (client_get_status(mirror->client, &status, err) < 0 ||
        client_each_task(mirror->client, FIRST_TASK - 1, add_leads, &leads, err) < 0 ||
        follow_leads(&leads, err) < 0)
        return -1;
    mirror->is_at_rest = !run_status_is_active(&status);
    mirror->elapsed_seconds = status.elapsed_seconds;
    if (mirror->is_at_rest)
        client_disconnect(mirror->client);
    return 0;
}

bool event_mirror_may_be_stale(struct event_mirror *mirror)
{
    if (!mirror->is_at_rest)
        return true;
    AUTO(stored_status_scan_free) struct stored_status_scan scan = { 0 };
    AUTO(run_status_free) struct run_status status = { 0 };
    struct error unreachable;
    int is_stored = stored_status_scan_read(&scan, mirror->client->handle, &status, &unreachable);
    return is_stored == 0 || (is_stored > 0 && status.elapsed_seconds > mirror->elapsed_seconds);
}

void event_mirror_free(struct event_mirror *mirror)
{
    json_decref(mirror->fetched);
}
